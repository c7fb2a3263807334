//go:build tools && linux

package typescript

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// causes is what the host's log says of each failure.
var causes = map[probe.Failure]string{
	probe.Panic: probe.PanicText, probe.Rejection: probe.PanicText, probe.LatePanic: probe.PanicText, probe.RepeatedPanic: probe.PanicText,
	probe.Hang: "the game hung", probe.LateHang: "the game hung", probe.PromiseLoop: "the game hung", probe.Exit: "exit status 3",
	probe.FillHeap: "out of memory", probe.FillBuffers: "out of memory", probe.FillWasm: "out of memory", probe.Leak: "out of memory",
}

// crowd is a room that is to fail, and two others in its process.
type crowd struct {
	rig
	game       string
	ann        *probe.Player
	neighbours []*probe.Player
}

// neighbourhood is a crowd that has yet to get its room.
func neighbourhood(r rig) crowd {
	game := r.deployProbe()
	return crowd{rig: r, game: game, neighbours: r.play(game, 2)}
}

// withRoom gives the neighbours a new room, which is closed when t ends.
func (c crowd) withRoom(t *testing.T) crowd {
	c.t = t
	c.ann = c.play(c.game, 1)[0]
	if a, b := about(t, c.ann).PID, about(t, c.neighbours[0]).PID; a != b {
		t.Fatalf("the rooms are in processes %d and %d, so they are no neighbours", a, b)
	}
	return c
}

// inCrowds runs a test for each case. Starting Node is most of the cost, so the cases take turns in a few builds.
func inCrowds[Case any](t *testing.T, cases []Case, test func(*testing.T, crowd, Case)) {
	const builds = 3
	r := newRig(t, 1)
	for first := range builds {
		r.run(fmt.Sprint("build ", first), func(t *testing.T, r rig) {
			c := neighbourhood(r)
			for i := first; i < len(cases) && !t.Failed(); i += builds {
				t.Run(strings.Trim(fmt.Sprint(cases[i]), "{}"), func(t *testing.T) { test(t, c.withRoom(t), cases[i]) })
			}
			c.checkNeighbours()
		})
	}
}

func (c crowd) awaitApart() {
	c.t.Helper()
	cluster.Await(c.t, func() error {
		if about(c.t, c.ann).PID == about(c.t, c.neighbours[0]).PID {
			return errors.New("the room that failed still shares its process")
		}
		return nil
	})
}

// checkNeighbours fails if they lost anything, or if either was taken for the culprit.
func (c crowd) checkNeighbours() {
	c.t.Helper()
	checkUndisturbed(c.t, c.neighbours...)
	if a, b := about(c.t, c.neighbours[0]).PID, about(c.t, c.neighbours[1]).PID; a != b {
		c.t.Errorf("the neighbours are now in processes %d and %d", a, b)
	}
}

func TestAFailureOnAPlayersFrameIsPinnedOnThatPlayer(t *testing.T) {
	const (
		logged, kicked = "is logged", "kicks"
		// A callback does not run again when its room does, so the first crash only sets the room apart.
		kickedAtSecond = "kicks at the second"
	)
	type failure struct {
		frame string
		how   probe.Failure
		want  string
	}
	inCrowds(t, []failure{
		{"command", probe.Hang, kicked}, {"input", probe.Hang, kicked},
		{"command", probe.LateHang, kickedAtSecond}, {"input", probe.PromiseLoop, kickedAtSecond},
		{"command", probe.Exit, kicked}, {"input", probe.Exit, kicked},
		{"command", probe.FillHeap, kicked}, {"input", probe.FillBuffers, kicked}, {"command", probe.FillWasm, kicked},
		{"command", probe.Panic, logged}, {"input", probe.Panic, logged},
		{"command", probe.Rejection, logged}, {"input", probe.Rejection, logged},
		{"input", probe.LatePanic, logged}, {"command", probe.RepeatedPanic, logged},
	}, func(t *testing.T, c crowd, test failure) {
		mallory := probe.Join(t, c, c.ann.RoomID(), "mallory")
		fail := func() {
			if test.frame == "command" {
				mallory.Send(probe.Fail{How: test.how})
			} else {
				cluster.Must(mallory.Input("fail", test.how))(t)
			}
		}
		if fail(); test.want == kickedAtSecond {
			c.awaitApart()
			fail()
		}
		c.Hosts[0].AwaitLog(t, "one sender's frame", c.ann.RoomID(), "mallory", causes[test.how])
		if test.want == logged {
			c.ann.AwaitTicks(4) // an interval that went on throwing would have mallory kicked by then
			mallory.CheckLedger()
		} else if ended := probe.Await[client.Ended](mallory); ended.Reason != client.LeaveKicked {
			t.Errorf("mallory's session ended with %+v, want a kick", ended)
		}
		checkUndisturbed(t, c.ann)
	})
}

// failIn has a hook of ann's room fail each time that it runs.
func (c crowd) failIn(hook string, how probe.Failure) {
	sent := send(c.t, c.ann, "FailIn", map[string]any{hook: how})
	if hook == "resumed" {
		cluster.Check(c.t, sent.Durable(probe.Context(c.t)))
		c.ann.Send(probe.Fail{How: probe.Panic}) // which makes the hooks anew
	}
}

func TestAnyOtherFailureIsPinnedOnItsRoom(t *testing.T) {
	type failure struct {
		hook string
		how  probe.Failure
	}
	inCrowds(t, []failure{
		{"tick", probe.Hang}, {"resumed", probe.Hang}, {"tick", probe.LateHang}, {"tick", probe.Leak},
		{"tick", probe.Exit}, {"resumed", probe.Exit}, {"tick", probe.FillHeap}, {"resumed", probe.FillWasm},
		{"tick", probe.Panic}, {"resumed", probe.Panic}, {"tick", probe.Rejection}, {"tick", probe.LatePanic},
	}, func(t *testing.T, c crowd, test failure) {
		c.failIn(test.hook, test.how)
		c.Hosts[0].AwaitLog(t, "goes back to the last snapshot", c.ann.RoomID(), causes[test.how])
	})
}

func TestOnOneHost(t *testing.T) {
	r := newRig(t, 1)
	r.run("a room that keeps failing waits, and a deploy cures it", func(t *testing.T, r rig) {
		c := neighbourhood(r).withRoom(t)
		c.ann.CheckLedger()
		c.failIn("tick", probe.Exit)
		operator := probe.Dial(t, r.AdminToken, r.Addrs()...)
		mentions(t, probe.AwaitRecovering(t, operator, c.ann.RoomID(), "keeps failing").Detail, causes[probe.Exit])
		c.checkNeighbours()

		r.deploy(source(t, probe.TypeScript{Name: c.game, Label: "fixed", Fixed: true}))
		awaitLabel(t, "fixed", c.ann)
		c.ann.CheckLedger()
		checkLossless(t, c.neighbours...)
	})
	r.run("kill -9 of Node loses nothing", func(t *testing.T, r rig) {
		game := r.deployProbe()
		players := append(r.play(game, 2), r.play(game, 1, probe.DurabilitySeen)...)
		const large = 3 << 20 // far more than a pipe holds
		players[0].Do(probe.Pad{Bytes: large})
		idle := r.play(game, 1, probe.TickRate(0))[0]
		killed := about(t, idle).PID
		cluster.Check(t, cluster.Signal(killed, syscall.SIGKILL))
		cluster.AwaitGone(t, killed)
		if got := probe.Ask[int](players[0], probe.Pad{}); got != large {
			t.Errorf("the blob has %d bytes, want %d", got, large)
		}
		checkUndisturbed(t, append(players, idle)...)
	})
	r.run("a callback that loops while no room has a turn is ended", func(t *testing.T, r rig) {
		roomType := probe.Declare(t, r.API, probe.OfGame(r.deployProbe()), probe.TickRate(0))
		ann := probe.Join(t, r, create(t, r.API, roomType), "ann")
		looping := about(t, ann).PID
		ann.Send(probe.Fail{How: probe.LateHang})
		cluster.AwaitGone(t, looping)
		checkUndisturbed(t, ann)
	})
	r.run("the room that holds the most memory is blamed, not the last to ask", func(t *testing.T, r rig) {
		c := neighbourhood(r).withRoom(t)
		shared := about(t, c.ann).PID
		for range 12 { // half of the limit
			c.ann.Do(probe.Fail{How: probe.Leak})
		}
		if !cluster.Alive(shared) {
			t.Fatal("the process has ended under its limit")
		}
		for cluster.Alive(shared) {
			c.neighbours[0].Do(probe.Fail{How: probe.Leak})
		}
		c.awaitApart()
		checkUndisturbed(t, c.ann)
		c.checkNeighbours()
	})
	r.run("the log names the room and the source, and what to do about a promise", func(t *testing.T, r rig) {
		ann := r.play(r.deployProbe(), 1)[0]
		if err := send(t, ann, "Promise", nil).Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) {
			t.Errorf("the command gave %v, want a rejection", err)
		}
		r.Hosts[0].AwaitLog(t, ann.RoomID(), "commands.Promise returned a promise", "room.setTimer")
		send(t, ann, "Print", "100% sure")
		r.Hosts[0].AwaitLog(t, ann.RoomID(), "100% sure", "typescript/probe.ts:")
		ann.Send(probe.Fail{How: probe.Panic})
		r.Hosts[0].AwaitLog(t, ann.RoomID(), "(typescript/harm.ts:9:9)")
		checkUndisturbed(t, ann)
	})
}

func TestUnderADebuggerACrashIsStillPinnedOnItsSender(t *testing.T) {
	r := newRig(t, 1, "--debugging")
	ann := r.play(r.deployProbe(), 1)[0]
	mallory := probe.Join(t, r, ann.RoomID(), "mallory")
	mallory.Send(probe.Fail{How: probe.Exit})
	r.Hosts[0].AwaitLog(t, "one sender's frame", "mallory", causes[probe.Exit])
	checkUndisturbed(t, ann)
}
