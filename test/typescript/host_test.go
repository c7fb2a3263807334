//go:build tools && linux

package typescript

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestAGameGetsOnlyTheEnvironmentThatIsNamedAndNoFileProgramOrSocket(t *testing.T) {
	r := newRig(t, 0)
	spec := host(t, "--game-env=REGION")
	spec.Env = []string{"REGION=north", "OTHER=private"}
	r.addHost(spec)
	ann := r.play(r.deployProbe(), 1)[0]

	if got := about(t, ann).Env; !maps.Equal(got, map[string]string{"REGION": "north"}) {
		t.Errorf("the game's environment is %v", got)
	}
	const denied = "ERR_ACCESS_DENIED"
	want := map[string]string{"read": denied, "write": denied, "program": denied, "thread": denied, "stream": denied, "datagram": denied}
	if got := ask[map[string]string](t, ann, "Trespass", r.KeyFile); !maps.Equal(got, want) {
		t.Errorf("the game's attempts gave %v", got)
	}
}

func TestNoProcessOrFolderOutlivesItsHost(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			r, temp := newRig(t, 0), t.TempDir()
			stale := filepath.Join(temp, "roomd-build-1")
			cluster.Check(t, os.Mkdir(stale, 0o700))
			cluster.Check(t, os.Chtimes(stale, time.Time{}, time.Now().Add(-time.Hour)))
			// With no time limit, only the host's end can end a loop.
			spec := host(t, "--debugging", "--drain-deadline=0s")
			spec.Env = []string{"TMPDIR=" + temp}
			h := r.addHost(spec)
			ann := r.play(r.deployProbe(), 1)[0]
			if env := about(t, ann).Env; len(env) > 0 {
				t.Errorf("with no --game-env, the game's environment is %v", env)
			}
			if signal == syscall.SIGKILL { // after SIGTERM, the host would wait for the room's last snapshot
				ann.Send(probe.Fail{How: probe.Hang})
			}
			deployed := r.startDeploy(writeFile(t, "loop.ts", "for (;;);\nexport default {};\n"))
			var nodes []int
			cluster.Await(t, func() error {
				nodes = cluster.NodesOf(h.PID)
				if left, err := os.ReadDir(temp); err != nil || len(left) > 0 || len(nodes) != 2 {
					return fmt.Errorf("the host has the processes %v and the files %v (%w)", nodes, left, err)
				}
				return nil
			})

			cluster.Check(t, h.Signal(signal))
			cluster.AwaitGone(t, append(nodes, h.PID)...)
			if err := deployed(); err == nil {
				t.Error("a build that never loaded was deployed")
			}
			if left := cluster.Must(os.ReadDir(temp))(t); len(left) > 0 {
				t.Errorf("the host has left %v", left)
			}
		})
	}
}

func TestAHostWithNoUsableNodeSaysSoAndRunsOnlyGoGames(t *testing.T) {
	r := newRig(t, 0)
	old := writeFile(t, "node", "#!/bin/sh\necho 18.20.4 /usr/bin/node\n")
	problems := map[string]string{"bare": "it has no Node: install Node 20.11 or later", "old": "its Node is version 18.20.4: install Node 20.11 or later"}
	for name, path := range map[string]string{"bare": t.TempDir(), "old": filepath.Dir(old)} {
		spec := host(t)
		spec.Name, spec.Env = name, []string{"PATH=" + path}
		r.addHost(spec).AwaitLog(t, "runs only its Go games", problems[name])
		mentions(t, cluster.Must(r.Listed(t.Context(), name))(t).GetNodeProblem(), problems[name])
	}
	insisting := host(t, "--node", old)
	insisting.NoWait = true
	if h := r.addHost(insisting); h.Wait() == nil {
		t.Error("a host took an old Node that --node named")
	} else {
		mentions(t, h.Log(), "--node", problems["old"])
	}
	goRooms := r.play(probe.Name, 2)
	game := newName()
	file := source(t, probe.TypeScript{Name: game})
	r.refuses([]string{"deploy", file}, "no ready host can run TypeScript games", "install Node 20.11")

	able := r.addHost(host(t))
	if got := r.deploy(file).Problems; len(got) != 2 {
		t.Errorf("the deploy lists the problems %q, want those of two hosts", got)
	}
	players := r.play(game, 4)
	if slices.ContainsFunc(players, func(p *probe.Player) bool { return r.hostOf(p) != able }) {
		t.Error("a TypeScript room is on a host with no Node")
	}
	able.Kill()
	cluster.Await(t, func() error {
		if room := r.room(players[0].RoomID()); room.GetPhase() != roomdv1.Phase_PHASE_RECOVERING || room.GetDetail() == "" {
			return fmt.Errorf("the room is %v", room)
		}
		return nil
	})
	r.addHost(host(t))
	for _, p := range players {
		p.CheckLedger()
	}
	checkUndisturbed(t, goRooms...)
}

func TestAHostOnWhichABuildDoesNotLoadGetsNoneOfItsRooms(t *testing.T) {
	r := newRig(t, 0)
	spec := host(t, "--game-env=REGION")
	spec.Env = []string{"REGION=north"}
	able := r.addHost(spec)
	game := probe.TypeScript{Name: newName(), Label: "first", Needs: "REGION"}
	r.deploy(source(t, game))
	unable := r.addHost(host(t))
	// These may come before the host knows.
	players := r.play(game.Name, 4)
	unable.AwaitLog(t, "does not start here", "REGION is not set")

	// The idle host must not be the one to try the next build.
	game.Label = "second"
	deployed := r.deploy(source(t, game))
	mentions(t, fmt.Sprint(deployed.Problems), unable.Name, "REGION is not set")
	awaitLabel(t, "second", players...)
	checkLossless(t, players...)
	if slices.ContainsFunc(players, func(p *probe.Player) bool { return r.hostOf(p) != able }) {
		t.Error("a room is on the host that cannot run it")
	}
}
