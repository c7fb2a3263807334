package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

// streaming is a command that prints a JSON object on each line.
type streaming struct {
	t     *testing.T
	cmd   *exec.Cmd
	in    io.Writer
	lines *bufio.Scanner
	wait  func() error
}

func stream(ctx context.Context, t *testing.T, args ...string) *streaming {
	t.Helper()
	cmd := cluster.Must(dev.Command(ctx, append(args, "--json")...))(t)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	s := &streaming{t: t, cmd: cmd, in: cluster.Must(cmd.StdinPipe())(t), lines: bufio.NewScanner(cluster.Must(cmd.StdoutPipe())(t))}
	s.wait = sync.OnceValue(func() error {
		if err := cmd.Wait(); err != nil {
			return fmt.Errorf("%w: %s", err, &stderr)
		}
		return nil
	})
	cluster.Check(t, cmd.Start())
	t.Cleanup(s.kill)
	return s
}

func (s *streaming) kill() {
	_ = s.cmd.Process.Kill()
	_ = s.wait()
}

// until skips to the next line whose field has a value.
func (s *streaming) until(name string, value any) object {
	s.t.Helper()
	for s.lines.Scan() {
		var line object
		cluster.Check(s.t, json.Unmarshal(s.lines.Bytes(), &line))
		if line[name] == value {
			return line
		}
	}
	s.t.Fatalf("the command ended with %v before a line with %s %v", s.wait(), name, value)
	return nil
}

func (s *streaming) event(name string) object {
	s.t.Helper()
	return s.until("event", name)
}

func (suite) TestPlayPrintsStateDurableAndClosed(t *testing.T) {
	ctx := begin(t)
	name := unique("played")
	applyYAML(ctx, t, declaration(name, "tally", 2))
	play := stream(ctx, t, "play", "--type", name, "--actor", "ann")
	id := play.event("joined")["room"].(string)
	for n := range 3 {
		cluster.Must(fmt.Fprintf(play.in, `{"name":"add","body":{"n":%d}}`+"\n", n+1))(t)
	}
	for play.event("durable")["seq"] != 3.0 {
	}
	state := play.event("state")
	has(t, state, object{"epoch": 1.0, "entities": object{
		"total": object{"kind": "total", "fields": object{"value": 6.0}},
		"clock": object{"kind": "clock", "fields": object{"ticks": state["tick"].(float64)}},
	}})

	roomd[object](ctx, t, "rooms", "close", id)
	has(t, play.event("closed"), object{"reason": "requested"})
	cluster.Check(t, play.wait())
}

func (suite) TestPlayPrintsGraceWindows(t *testing.T) {
	ctx := begin(t)
	for outcome, grace := range map[string]string{"returned": "1h", "expired": "2s"} {
		name := unique(outcome)
		applyYAML(ctx, t, strings.Replace(declaration(name, "tally", 2), "grace: 1h", "grace: "+grace, 1))
		id := createRoom(ctx, t, name)
		ann := stream(ctx, t, "play", "--room", id, "--actor", "ann")
		ann.event("joined")
		bob := stream(ctx, t, "play", "--room", id, "--actor", "bob")
		bob.event("joined")
		bob.kill()

		started := ann.event("grace_started")
		has(t, started, object{"actor": "bob"})
		cluster.Must(time.Parse(time.RFC3339, started["deadline"].(string)))(t)
		if outcome == "returned" {
			stream(ctx, t, "play", "--room", id, "--actor", "bob")
		}
		has(t, ann.event("grace_ended"), object{"actor": "bob", "outcome": outcome})
	}
}

func (suite) TestPlayPrintsAFailover(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 2})
	play := stream(ctx, t, "play", "--type", "tally", "--actor", "ann", "--addr", c.Addrs()[0], "--token", c.AdminToken)
	cluster.Must(c.HostOf(ctx, play.event("joined")["room"].(string)))(t).Kill()
	play.event("recovering")
	has(t, play.event("resumed"), object{"cause": "failover"})
	has(t, play.event("state"), object{"epoch": 2.0})
}

func (suite) TestPlayWaitsInAQueueAndGoesOnInTheMatch(t *testing.T) {
	ctx := begin(t)
	name := unique("queued")
	applyYAML(ctx, t, declaration(name, "tally", 2))
	file := filepath.Join(t.TempDir(), "queue.yaml")
	cluster.Check(t, os.WriteFile(file, fmt.Appendf(nil, "{name: %s, type: %[1]s, teams: 2, team_size: 1, equal: [region]}", name), 0o600))
	cluster.Must(dev.Run(ctx, "queues", "apply", file))(t)
	wait := func(actor string) *streaming {
		play := stream(ctx, t, "play", "--queue", name, "--actor", actor, "--property", "region=eu")
		has(t, play.event("queued"), object{"queue": name})
		return play
	}
	cat := wait("cat")
	cluster.Check(t, cat.cmd.Process.Signal(os.Interrupt))
	has(t, cat.event("ended"), object{"detail": "cancelled: cat took the ticket out"})
	cluster.Check(t, cat.wait())

	ann := wait("ann")
	cluster.Must(fmt.Fprintln(ann.in, `{"name":"add","body":{"n":4}}`))(t) // it waits for the match
	bob := wait("bob")
	id := ann.event("moved")["room"].(string)
	has(t, ann.event("joined"), object{"room": id})
	has(t, bob.event("joined"), object{"room": id})
	has(t, ann.event("result"), object{"seq": 1.0, "answer": object{"value": 4.0}})
	roomd[object](ctx, t, "rooms", "close", id)
	ann.event("closed")
	cluster.Check(t, ann.wait())
}

func (suite) TestPlayJoinsByCodeAndFollowsAMove(t *testing.T) {
	ctx := begin(t)
	name := unique("followed")
	applyYAML(ctx, t, declaration(name, "tally", 2))
	id := createRoom(ctx, t, name)
	party := roomd[object](ctx, t, "rooms", "create", "roomd.party", "--code")
	play := stream(ctx, t, "play", "--code", strings.ToLower(party["code"].(string)), "--actor", "ann")
	has(t, play.event("joined"), object{"room": party["id"]})
	cluster.Must(fmt.Fprintf(play.in, `{"name":"follow","body":{"room":%q}}`+"\n", id))(t)
	has(t, play.event("moved"), object{"room": id, "keepsSeat": true})
	cluster.Must(fmt.Fprintln(play.in, `{"name":"add","body":{"n":4}}`))(t)
	has(t, play.event("joined"), object{"room": id})
	has(t, play.event("result"), object{"seq": 1.0, "answer": object{"value": 4.0}})
}
