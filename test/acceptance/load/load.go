package load

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli"
	"github.com/roomd-dev/roomd/internal/cli/load"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const addOne = `--command={"name":"add","body":{"n":1}}`

// run runs roomd load, and passes each line of its progress on.
func run(ctx context.Context, c *cluster.Cluster, progress func(string), args ...string) (status int, stdout, stderr string) {
	var out strings.Builder
	lines, errs := io.Pipe()
	go func() {
		defer errs.Close()
		shared := []string{"load", "--addr", strings.Join(c.Addrs(), ","), "--token", c.AdminToken, "--timeout=1m"}
		status = cli.Run(ctx, append(shared, args...), nil, &out, errs)
	}()
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		stderr += scanner.Text() + "\n"
		if progress != nil {
			progress(scanner.Text())
		}
	}
	return status, out.String(), stderr
}

func rooms(t *testing.T, c *cluster.Cluster, roomType string, closed bool) []*roomdv1.Room {
	return cluster.Must(c.Rooms.ListRooms(t.Context(), &roomdv1.ListRoomsRequest{Type: roomType, IncludeClosed: closed}))(t).GetRooms()
}

func (suite) TestBotsPlayThroughAFailover(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 2, Hosts: 2})
	ctx, interrupt := context.WithCancel(probe.Context(t))
	defer interrupt()
	var room string
	status, stdout, stderr := run(ctx, c, func(line string) {
		if room == "" && strings.Contains(line, "command p99") {
			room = rooms(t, c, "tally", false)[0].GetId()
			cluster.Must(c.HostOf(ctx, room))(t).Kill()
		}
		if strings.HasSuffix(line, " 4 resumes") {
			interrupt()
		}
	}, "tally", "--rooms=1", "--players=4", "--duration=0s", "--json", addOne, "--command-rate=20", `--input={"name":"idle"}`)
	var s load.Summary
	if err := json.Unmarshal([]byte(stdout), &s); err != nil || status != 0 {
		t.Fatalf("status %d, %v:\n%s%s", status, err, stdout, stderr)
	}
	if s.Bots != 4 || s.Resumes["failover"] != 4 || s.Pauses.Count != 4 || s.Gaps.Max < s.Pauses.Max || s.Inputs.Applied.Count == 0 ||
		s.Commands.Sent == 0 || s.Commands.Durable.Count != s.Commands.Sent || len(s.Ended) != 0 {
		t.Errorf("got %s", stdout)
	}
	var stored strings.Builder
	cli.Run(t.Context(), []string{"rooms", "inspect", room, "--json", "--addr", c.Addrs()[0], "--token", c.AdminToken}, nil, &stored, &stored)
	for _, want := range []string{fmt.Sprintf(`{"value":%d}`, s.Commands.Sent), `"closeReason":"requested"`} {
		if !strings.Contains(stored.String(), want) {
			t.Errorf("the room does not hold %s: %s", want, &stored)
		}
	}
}

func (suite) TestLoad(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	mastered := probe.Type("mastered", probe.Capacity(2, 0))
	mastered.Game, mastered.Authority = "tally", roomdv1.Authority_AUTHORITY_PLAYER
	cluster.Check(t, c.Apply(t.Context(), mastered, probe.Type("turns", probe.TickRate(0)), probe.Type("doomed")))
	player := cluster.Must(c.PlayerToken("ann"))(t)
	for name, test := range map[string]struct {
		args   []string
		status int
		output string
	}{
		"fills rooms":     {[]string{"arena", "--rooms=2"}, 0, "16 bots played in 2 rooms of type arena"},
		"no ticks":        {[]string{"turns", "--rooms=1", "--players=2"}, 0, "input to update"},
		"master clients":  {[]string{"mastered", "--rooms=1", addOne, "--command-rate=50"}, 0, "command to durable"},
		"rejections":      {[]string{"tally", "--rooms=1", "--players=1", `--command={"name":"nope"}`, "--command-rate=50"}, 0, `rejection: unknown command "nope"`},
		"unknown type":    {[]string{"nope"}, 1, "create a room of type nope"},
		"too many":        {[]string{"arena", "--players=9"}, 1, "which seats 8"},
		"far too many":    {[]string{"arena", "--rooms=50001"}, 1, "more than 50000 bots"},
		"no rooms":        {[]string{"arena", "--rooms=0"}, 1, "--rooms is 0: it must"},
		"no players":      {[]string{"arena", "--players=-1"}, 1, "--players is -1"},
		"no rate":         {[]string{"arena", "--input-rate=NaN"}, 1, "--input-rate is NaN"},
		"not JSON":        {[]string{"arena", "--input=move"}, 1, `--input "move": it is not JSON`},
		"bad params":      {[]string{"arena", "--params={"}, 1, "params"},
		"a player":        {[]string{"arena", "--token", player}, 1, "backend or operator token"},
		"a too long body": {[]string{"arena", `--input={"name":"a","body":"` + strings.Repeat("x", 2000) + `"}`}, 1, "its body"},
	} {
		t.Run(name, func(t *testing.T) {
			status, stdout, stderr := run(probe.Context(t), c, nil, append(test.args, "--duration=1s")...)
			if status != test.status || !strings.Contains(stdout+stderr, test.output) {
				t.Errorf("got status %d, want %d and %q:\n%s%s", status, test.status, test.output, stdout, stderr)
			}
			cluster.Await(t, func() error {
				if open := rooms(t, c, "", false); len(open) > 0 {
					return fmt.Errorf("rooms were left open: %v", open)
				}
				return nil
			})
		})
	}
	t.Run("a lost room fails the run", func(t *testing.T) {
		ctx := probe.Context(t)
		status, _, stderr := run(ctx, c, func(line string) {
			if strings.Contains(line, "updates/s") {
				id := rooms(t, c, "doomed", true)[0].GetId()
				cluster.Must(c.Rooms.CloseRoom(ctx, &roomdv1.CloseRoomRequest{Id: id}))(t)
			}
		}, "doomed", "--rooms=1", "--players=2", "--duration=0s")
		if status != 1 || !strings.Contains(stderr, "lost their seats: 2 "+string(client.CloseRequested)) || ctx.Err() != nil {
			t.Errorf("got status %d:\n%s", status, stderr)
		}
	})
}
