//go:build unix && tools

package sidecar

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTheTypeScriptExample(t *testing.T) {
	if version, err := exec.Command("node", "--version").Output(); err != nil || string(version) < "v24" {
		t.Fatalf("this test needs Node 24 on the PATH, and found %q (%v): run .ci/run tools_tests", version, err)
	}
	w := newWorld(t, 1)
	dir := filepath.Join(cluster.Must(cluster.Root())(t), "examples", "selfhost")
	cluster.Must(os.ReadDir(dir))(t) // so that go test does not repeat a cached pass after a change there
	roomd := cluster.Must(cluster.Build("./cmd/roomd"))(t)
	env := []string{"ROOMD_ADDR=" + w.Addrs()[0], "ROOMD_TOKEN=" + w.AdminToken}
	start(t, env, roomd, "types", "apply", filepath.Join(dir, "mine.yaml")).expectExit(0)
	serve := func(name string) (*process, string) {
		p := w.sidecar(name, "--", "node", filepath.Join(dir, "server.ts"))
		return p, p.await(`players connect to (.*)\n`)
	}

	first, _ := serve("one")
	w.AwaitListing(t, "one", func(h *roomdv1.Host) bool { return h != nil })
	tickets := filepath.Join(t.TempDir(), "events")
	player := start(t, env, "sh", "-c", `"$0" play --type mine --actor ann --json | tee "$1" | node "$2"`, roomd, tickets, filepath.Join(dir, "player.ts"))
	room := first.await(`running room (.*)\n`)
	saved := 0
	cluster.Await(t, func() error {
		var gold [][2]any
		if _ = json.Unmarshal(w.blob(room), &gold); len(gold) == 0 || gold[0][1].(float64) < 5 {
			return fmt.Errorf("the save holds %v", gold)
		}
		saved = int(gold[0][1].(float64))
		return nil
	})
	address, used := latestTicket(t, tickets)
	expectRefusal(t, address, used, "the ticket has been used")

	// After a kill, a spare resumes from the blob.
	second, secondAddr := serve("two")
	cluster.Check(t, cluster.Signal(first.serverPID(), syscall.SIGKILL))
	first.expectExit(128 + int(syscall.SIGKILL))
	if _, resumed := goldAround(player, secondAddr); resumed <= saved {
		t.Errorf("the player resumed at %d gold, and %d were saved", resumed, saved)
	}
	expectRefusal(t, secondAddr+"/"+room, used, "no seat in this room has that ticket")

	// After a drain, nothing is lost.
	third, thirdAddr := serve("three")
	second.signal(syscall.SIGTERM)
	second.expectExit(128 + int(syscall.SIGTERM))
	if before, after := goldAround(player, thirdAddr); after <= before {
		t.Errorf("the player went from %d gold to %d", before, after)
	}

	// A player that falls silent is reported, and returns on a new ticket.
	cluster.Check(t, syscall.Kill(-player.PID(), syscall.SIGSTOP))
	cluster.Await(t, func() error { return inGrace(w, room) })
	cluster.Check(t, syscall.Kill(-player.PID(), syscall.SIGCONT))
	connecting := regexp.QuoteMeta(thirdAddr)
	player.await(`(?s)` + connecting + `.*` + connecting + `.*"gold"`)
	if strings.Contains(third.printed(), "refused") {
		t.Error("a frame of the server's was refused")
	}
}

// goldAround is the player's gold just before and after it connected to an address.
func goldAround(player *process, addr string) (before, after int) {
	connecting := `{"connecting":"` + regexp.QuoteMeta(addr) + `/`
	before, _ = strconv.Atoi(player.await(`"gold":(\d+)}\n(?:{"ended".*\n)*` + connecting))
	after, _ = strconv.Atoi(player.await(`(?s)` + connecting + `.*?"gold":(\d+)}`))
	return before, after
}

func latestTicket(t *testing.T, events string) (address, ticket string) {
	for line := range strings.Lines(string(cluster.Must(os.ReadFile(events))(t))) {
		var event struct{ Event, Address, Ticket string }
		if json.Unmarshal([]byte(line), &event) == nil && event.Event == "ticket" {
			address, ticket = event.Address, event.Ticket
		}
	}
	return address, ticket
}

func expectRefusal(t *testing.T, address, ticket, want string) {
	t.Helper()
	addr, room, _ := strings.Cut(address, "/")
	conn := cluster.Must(net.Dial("udp", addr))(t)
	defer conn.Close()
	cluster.Must(fmt.Fprint(conn, room, " ", ticket))(t)
	cluster.Check(t, conn.SetReadDeadline(time.Now().Add(cluster.Timeout)))
	answer := make([]byte, 512)
	if n := cluster.Must(conn.Read(answer))(t); !strings.Contains(string(answer[:n]), want) {
		t.Errorf("the server answered %s, want %s", answer[:n], want)
	}
}

func inGrace(w *world, room string) error {
	resp, err := w.Rooms.GetRoom(w.t.Context(), &roomdv1.GetRoomRequest{Id: room})
	if !slices.ContainsFunc(resp.GetRoom().GetSeats(), (*roomdv1.Seat).GetInGrace) {
		return errors.Join(err, errors.New("no seat is in grace"))
	}
	return nil
}
