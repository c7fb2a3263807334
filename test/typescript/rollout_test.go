//go:build tools && linux

package typescript

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func labelled(t *testing.T, game, label string) string {
	t.Helper()
	return source(t, probe.TypeScript{Name: game, Label: label})
}

// checkLabel fails unless each player's room runs the code of that label now.
func checkLabel(t *testing.T, label string, players ...*probe.Player) {
	t.Helper()
	for _, p := range players {
		if got := about(t, p).Label; got != label {
			t.Fatalf("room %s runs %q, want %q", p.RoomID(), got, label)
		}
	}
}

func TestADeployLosesNoTickSeatOrCommand(t *testing.T) {
	t.Parallel()
	for hosts := 1; hosts <= 2; hosts++ {
		t.Run(fmt.Sprint(hosts, " hosts"), func(t *testing.T) {
			r := newRig(t, hosts)
			game := r.deployProbe()
			players := slices.Concat(r.play(game, 2), r.play(game, 2, probe.DurabilitySeen), r.play(game, 1, probe.TickRate(0)))
			old := about(t, players[0]).PID

			if got := r.deploy(labelled(t, game, "second")); got.Rooms != len(players) || got.Tried != len(players) {
				t.Errorf("the deploy of %d rooms gave %+v", len(players), got)
			}
			checkLabel(t, "second", players...)
			checkLossless(t, players...)
			for _, p := range players {
				if resumes := probe.Seen[client.Resumed](p); len(resumes) != 1 || !slices.Contains(probe.Hooks(p.View()), "notice transfer deploy") {
					t.Errorf("want one notice and one move, got %q\n%s", probe.Hooks(p.View()), p.EventLog())
				}
			}
			cluster.AwaitGone(t, old)
		})
	}
}

func TestRollouts(t *testing.T) {
	r := newRig(t, 2)
	r.run("a queue's tickets keep their places through a deploy of its pairing", checkPairing)
	r.run("each rollback goes one build further back", func(t *testing.T, r rig) {
		game := r.deployProbe()
		r.deploy(labelled(t, game, "second"))
		r.deploy(labelled(t, game, "third"))
		players := r.play(game, 3)
		r.deploy("--rollback", "--dry-run", game)
		checkLabel(t, "third", players...)
		for _, label := range []string{"second", "first"} {
			r.deploy("--rollback", game)
			checkLabel(t, label, players...)
		}
		r.refuses([]string{"deploy", "--rollback", game}, "no earlier build")
		checkLossless(t, players...)
	})
	for how, cause := range map[probe.Failure]string{probe.Panic: probe.PanicText, probe.Block: "the game hung"} {
		r.run("a build that fails rooms stops its own rollout: "+string(how), func(t *testing.T, r rig) {
			game := r.deployProbe()
			players := r.play(game, 8)
			r.refuses([]string{"deploy", source(t, probe.TypeScript{Name: game, Broken: how})}, "is stopped", cause)
			awaitLabel(t, "first", players...)
			for _, p := range players {
				p.CheckLedger()
			}
			spared := slices.DeleteFunc(players, moved)
			if len(spared) < 6 {
				t.Errorf("only %d of 8 rooms never moved", len(spared))
			}
			checkUndisturbed(t, spared...)
			if builds := r.builds(game); builds[0].State != "stopped" || builds[1].State != "current" {
				t.Errorf("the builds are %+v", builds)
			}
		})
	}
	r.run("of two deploys at once, one ends up with every room", func(t *testing.T, r rig) {
		game := r.deployProbe()
		players := r.play(game, 3)
		left, right := r.startDeploy(labelled(t, game, "left")), r.startDeploy(labelled(t, game, "right"))
		errs := map[string]error{"left": left(), "right": right()}
		winner := about(t, players[0]).Label
		if err, ok := errs[winner]; !ok || err != nil {
			t.Fatalf("the rooms run %q, after deploys that gave %v", winner, errs)
		}
		if err := errors.Join(errs["left"], errs["right"]); err != nil {
			mentions(t, err.Error(), "another deploy")
		}
		checkLabel(t, winner, players...)
		checkLossless(t, players...)
	})
	r.run("a build takes over the rooms of a Go game", func(t *testing.T, r rig) {
		players := r.play(probe.Name, 3)
		r.deploy(labelled(t, probe.Name, "typescript"))
		checkLabel(t, "typescript", players...)
		checkLossless(t, players...)
	})
}

func TestFinishRoomsPlayOutOnTheirBuildWhichALaterHostFetches(t *testing.T) {
	r := newRig(t, 1)
	game := r.deployProbe()
	finishing := r.play(game, 1, probe.FinishOnDrain)[0]
	if got := r.deploy(labelled(t, game, "second")); got.Rollout.Finishing != 1 || got.Rooms != 0 {
		t.Errorf("the deploy gave %+v", got)
	}
	newer := r.play(game, 1, probe.FinishOnDrain)[0]
	checkUndisturbed(t, finishing)

	r.Hosts[0].Kill()
	later := r.addHost(host(t))
	finishing.AwaitResume(client.CauseFailover)
	newer.AwaitResume(client.CauseFailover)
	checkLabel(t, "first", finishing)
	checkLabel(t, "second", newer)
	finishing.CheckLedger()

	// Old builds are forgotten, but for one that has a room.
	first := r.room(finishing.RoomID()).GetBuild()
	cluster.Must(r.roomd("rooms", "close", newer.RoomID()))(t)
	for i := range 5 {
		r.deploy(labelled(t, game, fmt.Sprint("later ", i)))
	}
	if builds := r.builds(game); len(builds) != 6 || builds[5].Build != first || builds[5].Rooms != 1 {
		t.Errorf("want the newest five builds and %s, got %+v", first, builds)
	}
	cluster.Must(r.roomd("rooms", "close", finishing.RoomID()))(t)
	cluster.Await(t, func() error {
		listed, err := r.Operator.ListBuilds(t.Context(), &roomdv1.ListBuildsRequest{})
		if nodes := cluster.NodesOf(later.PID); err == nil && (len(listed.GetBuilds()) != 5 || len(nodes) != 1) {
			err = fmt.Errorf("there are %d builds, and the processes %v", len(listed.GetBuilds()), nodes)
		}
		return err
	})
}

func TestADeployDuringADrain(t *testing.T) {
	r := newRig(t, 1)
	game := r.deployProbe()
	players := r.play(game, 4, probe.Notice(time.Second))
	other := r.addHost(host(t))
	file := labelled(t, game, "second")
	cluster.Must(r.Drain(t.Context(), r.Hosts[0].Name, time.Minute))(t)
	r.deploy(file)
	checkLabel(t, "second", players...)
	checkLossless(t, players...)
	if slices.ContainsFunc(players, func(p *probe.Player) bool { return r.hostOf(p) != other }) {
		t.Error("a room is still on the drained host")
	}
}

// midRollout returns once a deploy has moved some of its rooms. The others wait for those to prove the build.
func midRollout(r rig) (players []*probe.Player, deployed func() error) {
	game := r.deployProbe()
	players = r.play(game, 6)
	deployed = r.startDeploy(labelled(r.t, game, "second"))
	cluster.Await(r.t, func() error {
		if !slices.ContainsFunc(players, moved) {
			return errors.New("no room has moved")
		}
		return nil
	})
	return players, deployed
}

func TestARolloutOutlivesAHost(t *testing.T) {
	r := newRig(t, 2)
	players, deployed := midRollout(r)
	r.hostOf(players[slices.IndexFunc(players, moved)]).Kill()
	cluster.Check(t, deployed())
	checkLabel(t, "second", players...)
	for _, p := range players {
		p.CheckLedger()
	}
}

func TestARolloutOutlivesTheSupervisor(t *testing.T) {
	r := newRig(t, 1)
	cluster.Must(r.AddRouter(t.Context(), cluster.Spec{}))(t)
	players, deployed := midRollout(r)
	r.Routers[slices.IndexFunc(r.Routers, func(p *cluster.Process) bool { return strings.Contains(p.Log(), "elected supervisor") })].Kill()
	cluster.Check(t, deployed())
	checkLabel(t, "second", players...)
	checkLossless(t, players...)
}
