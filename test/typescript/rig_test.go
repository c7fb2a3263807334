//go:build tools && linux

package typescript

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestMain(m *testing.M) {
	cluster.Parallel(12)
	m.Run()
}

// rig is a cluster, as one test or subtest uses it.
type rig struct {
	*cluster.Cluster
	t *testing.T
	// shared is set if the cluster outlives the test, whose rooms must then be closed.
	shared bool
}

// host is how to start one that has the Go probe, and one Node process a build.
func host(t *testing.T, flags ...string) cluster.Spec {
	spec := probe.Host(t)
	spec.Flags = append([]string{"--build=probe", "--node-processes=1", "--node-heap-mib=96"}, flags...)
	return spec
}

func newRig(t *testing.T, hosts int, flags ...string) rig {
	t.Parallel()
	return rig{Cluster: cluster.New(t, cluster.Options{Routers: 1, Hosts: hosts, Host: host(t, flags...)}), t: t}
}

// run runs a parallel subtest on the same cluster.
func (r rig) run(name string, test func(*testing.T, rig)) {
	r.t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, rig{r.Cluster, t, true})
	})
}

func (r rig) addHost(spec cluster.Spec) *cluster.Process {
	r.t.Helper()
	return cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

func (r rig) roomd(args ...string) (string, error) {
	return cluster.Run(r.t.Context(), append([]string{"--addr", strings.Join(r.Addrs(), ","), "--token", r.AdminToken}, args...)...)
}

// build is what `roomd deploy` and `roomd builds` print.
type build struct {
	Build, Game, State, Detail string
	Rooms, Tried               int
	Problems                   []string
	Rollout                    struct{ Moving, Finishing, Blocked int }
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	cluster.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func (r rig) deploy(args ...string) build {
	r.t.Helper()
	return decode[build](r.t, cluster.Must(r.roomd(append([]string{"deploy", "--json"}, args...)...))(r.t))
}

// startDeploy runs a deploy in the background. The function that it returns waits for that.
func (r rig) startDeploy(file string) func() error {
	done := make(chan error, 1)
	go func() {
		_, err := r.roomd("deploy", file)
		done <- err
	}()
	return func() error { return <-done }
}

func (r rig) builds(game string) []build {
	r.t.Helper()
	return decode[[]build](r.t, cluster.Must(r.roomd("builds", game, "--json"))(r.t))
}

// refuses runs a command that must fail with all of the words.
func (r rig) refuses(args []string, words ...string) {
	r.t.Helper()
	out, err := r.roomd(args...)
	if err == nil {
		r.t.Fatalf("roomd %s succeeded: %s", args, out)
	}
	mentions(r.t, err.Error(), words...)
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is not in: %s", word, text)
		}
	}
}

// newName names a game, which then has its builds and processes to itself.
func newName() string { return strings.ToLower(rand.Text()) }

func source(t *testing.T, b probe.TypeScript) string {
	t.Helper()
	return cluster.Must(b.Write(t.TempDir()))(t)
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	cluster.Check(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// deployProbe deploys the probe as a new game, and returns its name.
func (r rig) deployProbe() string {
	r.t.Helper()
	game := newName()
	r.deploy(source(r.t, probe.TypeScript{Name: game, Label: "first"}))
	return game
}

func create(t *testing.T, api *cluster.API, roomType string) string {
	t.Helper()
	return cluster.Must(api.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: roomType}))(t).GetRoom().GetId()
}

// play creates rooms of a probe, each with a player who keeps sending commands.
func (r rig) play(game string, rooms int, options ...probe.Option) (players []*probe.Player) {
	r.t.Helper()
	roomType := probe.Declare(r.t, r.API, append([]probe.Option{probe.OfGame(game), probe.TickRate(10), probe.Notice(100 * time.Millisecond)}, options...)...)
	for range rooms {
		p := probe.Join(r.t, r, create(r.t, r.API, roomType), "ann")
		if r.shared {
			r.t.Cleanup(func() {
				cluster.Must(r.Rooms.CloseRoom(context.Background(), &roomdv1.CloseRoomRequest{Id: p.RoomID()}))(r.t)
			})
		}
		p.KeepCounting(100 * time.Millisecond)
		players = append(players, p)
	}
	return players
}

func (r rig) room(id string) *roomdv1.Room {
	r.t.Helper()
	return cluster.Must(r.Rooms.GetRoom(r.t.Context(), &roomdv1.GetRoomRequest{Id: id}))(r.t).GetRoom()
}

func (r rig) hostOf(p *probe.Player) *cluster.Process {
	r.t.Helper()
	return cluster.Must(r.HostOf(r.t.Context(), p.RoomID()))(r.t)
}

func send(t *testing.T, p *probe.Player, name string, body any) *client.Command {
	t.Helper()
	return cluster.Must(p.Command(name, body))(t)
}

// ask sends a command, and returns its answer.
func ask[T any](t *testing.T, p *probe.Player, name string, body any) (answer T) {
	t.Helper()
	cluster.Check(t, send(t, p, name, body).Answer(probe.Context(t), &answer))
	return answer
}

// runner is what the probe says of the code and the process that run a room.
type runner struct {
	Label string
	PID   int
	Env   map[string]string
}

func about(t *testing.T, p *probe.Player) runner {
	t.Helper()
	return ask[runner](t, p, "About", nil)
}

// awaitLabel waits until each player's room runs the code of that label.
func awaitLabel(t *testing.T, label string, players ...*probe.Player) {
	t.Helper()
	for _, p := range players {
		cluster.Await(t, func() error {
			if got := about(t, p).Label; got != label {
				return fmt.Errorf("room %s runs %q, want %q", p.RoomID(), got, label)
			}
			return nil
		})
	}
}

// checkLossless fails unless each player has kept its seat, and its room has run every tick and command once and never gone back.
func checkLossless(t *testing.T, players ...*probe.Player) {
	t.Helper()
	for _, p := range players {
		p.CheckLedger()
		var last uint64
		for _, update := range probe.Seen[client.Updated](p) {
			view := update.View
			if ticks := probe.Get[probe.Clock](view, probe.ClockID).Ticks; ticks != view.Tick || ticks < last {
				t.Fatalf("room %s has run %d ticks at tick %d, and was at %d before\n%s", p.RoomID(), ticks, view.Tick, last, p.EventLog())
			}
			last = view.Tick
		}
		failedOver := slices.ContainsFunc(probe.Seen[client.Resumed](p), func(e client.Resumed) bool { return e.Cause == client.CauseFailover })
		if failedOver || probe.Runs(probe.Hooks(p.View()), "joined "+p.Actor()) != 1 {
			t.Fatalf("room %s failed over, or seated %s anew: %q\n%s", p.RoomID(), p.Actor(), probe.Hooks(p.View()), p.EventLog())
		}
	}
}

func moved(p *probe.Player) bool {
	joins := probe.Seen[client.Joined](p) // which may be yet to be recorded
	return len(joins) > 0 && p.View().Epoch != joins[0].Epoch
}

// checkUndisturbed is checkLossless for rooms that must also have kept their epoch.
func checkUndisturbed(t *testing.T, players ...*probe.Player) {
	t.Helper()
	checkLossless(t, players...)
	if i := slices.IndexFunc(players, moved); i >= 0 {
		t.Fatalf("room %s has a new epoch\n%s", players[i].RoomID(), players[i].EventLog())
	}
}
