package deploy

import (
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	ready    = roomdv1.HostState_HOST_STATE_READY
	draining = roomdv1.HostState_HOST_STATE_DRAINING

	move    = roomdv1.DrainAction_DRAIN_ACTION_TRANSFER
	finish  = roomdv1.DrainAction_DRAIN_ACTION_FINISH
	blocked = roomdv1.DrainAction_DRAIN_ACTION_BLOCKED

	// longDeadline keeps a host from reaching its deadline, however slow the machine.
	longDeadline = "--drain-deadline=1h"
)

// rig is one test's cluster.
type rig struct {
	*cluster.Cluster
	t *testing.T
}

// start starts a cluster with no hosts, beside other tests.
func start(t *testing.T, routers int) *rig {
	t.Parallel()
	return &rig{Cluster: cluster.New(t, cluster.Options{Routers: routers}), t: t}
}

func hostBinary(t *testing.T) string {
	return cluster.Must(cluster.Build("./test/acceptance/deploy/host"))(t)
}

// addHost starts a host of one of the builds in ./host. Any other name gives the plain game.
func (r *rig) addHost(name, build string, flags ...string) *cluster.Process {
	r.t.Helper()
	spec := cluster.Spec{Name: name, Binary: hostBinary(r.t), Env: []string{"ROOMD_BUILD=" + build}, Flags: flags}
	return cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

func (r *rig) addRouter(name string, flags ...string) *cluster.Process {
	r.t.Helper()
	return cluster.Must(r.AddRouter(r.t.Context(), cluster.Spec{Name: name, Flags: flags}))(r.t)
}

// create makes a room of a type of its own, with a short notice.
func create(t *testing.T, api *cluster.API, options ...probe.Option) string {
	t.Helper()
	name := probe.Declare(t, api, append([]probe.Option{probe.Notice(200 * time.Millisecond)}, options...)...)
	return cluster.Must(api.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: name, RequestId: name}))(t).GetRoom().GetId()
}

// join seats a player who sends numbered commands until the test ends.
func join(t *testing.T, c probe.Cluster, id, actor string, addrs ...string) *probe.Player {
	t.Helper()
	p := probe.Join(t, c, id, actor, addrs...)
	p.CheckLedger()
	p.KeepCounting(25 * time.Millisecond)
	return p
}

// play makes a room and seats ann in it.
func (r *rig) play(options ...probe.Option) *probe.Player {
	r.t.Helper()
	return join(r.t, r, create(r.t, r.API, options...), "ann")
}

func (r *rig) drain(host string, deadline time.Duration) *roomdv1.Drain {
	r.t.Helper()
	return cluster.Must(r.Drain(r.t.Context(), host, deadline))(r.t)
}

func (r *rig) dryRun(host string) *roomdv1.Drain {
	r.t.Helper()
	return cluster.Must(r.Operator.DrainHost(r.t.Context(), &roomdv1.DrainHostRequest{Name: host, DryRun: true}))(r.t).GetDrain()
}

func (r *rig) getDrain(host string) *roomdv1.Drain {
	r.t.Helper()
	return cluster.Must(r.DrainOf(r.t.Context(), host))(r.t)
}

// plans returns nil if a drain plans this action for the player's room, with these words in its detail.
func plans(drain *roomdv1.Drain, p *probe.Player, action roomdv1.DrainAction, words string) error {
	for _, room := range drain.GetRooms() {
		if room.GetId() == p.RoomID() && room.GetAction() == action && strings.Contains(room.GetDetail(), words) {
			return nil
		}
	}
	return fmt.Errorf("want %s with %q for room %s, got %v", action, words, p.RoomID(), drain)
}

// awaitHost waits until the operator API shows a host in a state, with the rooms of these players and no others.
func (r *rig) awaitHost(name string, state roomdv1.HostState, players ...*probe.Player) {
	r.t.Helper()
	var ids []string
	for _, p := range players {
		ids = append(ids, p.RoomID())
	}
	r.AwaitHost(r.t, name, state, ids...)
}

func terminate(t *testing.T, pid int) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("this system has no SIGTERM")
	}
	cluster.Check(t, cluster.Signal(pid, syscall.SIGTERM))
}

// stop sends SIGTERM, and waits for exit status 0.
func stop(t *testing.T, p *cluster.Process) {
	t.Helper()
	terminate(t, p.PID)
	cluster.Check(t, p.Wait())
}
