//go:build unix

package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func create(t *testing.T, d *cluster.Dev, options ...probe.Option) string {
	t.Helper()
	return cluster.Must(d.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: probe.Declare(t, d.API, options...)}))(t).GetRoom().GetId()
}

func awaitHosts(t *testing.T, d *cluster.Dev, names ...string) (file devfile.File) {
	t.Helper()
	cluster.Await(t, func() (err error) {
		if file, err = d.File(); err == nil && !slices.EqualFunc(file.Hosts, names, func(h devfile.Host, name string) bool { return h.Name == name }) {
			err = fmt.Errorf("the hosts are %v, want %v", file.Hosts, names)
		}
		return err
	})
	return file
}

func (suite) TestAPowerCutLosesNoDurableCommandOrEvent(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, HostCommand: []string{probe.Host(t).Binary}})
	ann := probe.Join(t, d, create(t, d), "ann")
	ann.KeepCounting(10 * time.Millisecond)
	var paid []probe.Payout
	for range 2 {
		paid = append(paid, probe.Ask[probe.Payout](ann, probe.Pay{}))
		d.CutPower(t)
		cluster.Check(t, d.Restart(t.Context()))
		ann.CheckLedger()
	}

	// Each child is restarted by itself too.
	before := cluster.Must(d.File())(t)
	cluster.Check(t, cluster.Signal(int(cluster.Must(d.HostOf(t.Context(), ann.RoomID()))(t).GetPid()), os.Kill))
	paid = append(paid, probe.Ask[probe.Payout](ann, probe.Pay{}))
	cluster.Check(t, cluster.Signal(before.Routers[0].PID, os.Kill))
	d.AwaitLog(t, "router-1 is back")
	awaitHosts(t, d, "host-1", "host-2")
	ann.Do(probe.Close{})

	var got []probe.Payout
	backend := probe.Dial(t, cluster.Must(d.Token(auth.Claims{Scope: auth.Backend}))(t), d.Addrs()...)
	for event, err := range backend.Events(probe.Context(t), client.EventsOptions{}) {
		if cluster.Check(t, err); event.Ending != nil {
			break
		}
		var payout probe.Payout
		if cluster.Check(t, event.Body.Decode(&payout)); !slices.Contains(got, payout) {
			got = append(got, payout)
		}
	}
	if !slices.Equal(got, paid) {
		t.Errorf("the events are %v, and the durable answers were %v", got, paid)
	}
	if logs := d.Logs(); strings.Contains(logs, "lost_writes") || strings.Contains(logs, "sync_unverified") {
		t.Errorf("the stores were doubted:\n%s", logs)
	}
}

func (suite) TestANewBinaryTakesOverUnderLivePlay(t *testing.T) {
	t.Parallel()
	binary, host := filepath.Join(t.TempDir(), "mygame"), "exec "+devfile.Quote(probe.Host(t).Binary)
	install := func(script string, mode os.FileMode) {
		cluster.Check(t, os.WriteFile(binary+".new", []byte("#!/bin/sh\n"+script+"\n"), mode))
		cluster.Check(t, os.Rename(binary+".new", binary))
	}
	install(host+" --build=first", 0o700)
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, HostCommand: []string{binary}})
	ann := probe.Join(t, d, create(t, d, probe.WaitOnLoss(time.Minute)), "ann")
	bob := probe.Join(t, d, create(t, d, probe.FinishOnDrain, probe.CloseOnLoss), "bob")
	bobs := cluster.Must(d.HostOf(t.Context(), bob.RoomID()))(t).GetName()
	ann.KeepCounting(20 * time.Millisecond)
	bob.KeepCounting(20 * time.Millisecond)

	install("echo it is broken; exit 3", 0o700)
	d.AwaitLog(t, "it is broken")
	d.AwaitLog(t, "the old build plays on")

	// A download is not executable until chmod makes it so.
	install(host+" --build=second", 0o600)
	d.AwaitLog(t, "permission denied")
	cluster.Check(t, os.Chmod(binary, 0o700))
	ann.AwaitResume(client.CauseTransfer)
	if build := cluster.Must(d.HostOf(t.Context(), ann.RoomID()))(t).GetBuild(); build != "second" {
		t.Errorf("the room moved to the build %q", build)
	}
	awaitHosts(t, d, bobs, "host-1.4", "host-2.4")
	if bob.CheckLedger(); len(probe.Seen[client.Resumed](bob)) > 0 {
		t.Errorf("a finish room did not play out on the old build:\n%s", bob.EventLog())
	}
	bob.Do(probe.Close{})
	awaitHosts(t, d, "host-1.4", "host-2.4")

	cluster.Check(t, d.Signal(syscall.SIGHUP))
	ann.AwaitResume(client.CauseTransfer)
	awaitHosts(t, d, "host-1.5", "host-2.5")

	// Only a host of the same name may resume ann's room.
	d.CutPower(t)
	cluster.Check(t, d.Restart(t.Context()))
	ann.CheckLedger()
}
