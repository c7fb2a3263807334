package failover

import (
	"fmt"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is one test's cluster of probe hosts.
type rig struct {
	*cluster.Cluster
	t     *testing.T
	admin *client.Client
	logs  *snapshot.Store
}

// start starts a cluster whose hosts carry the probe, beside other tests.
func start(t *testing.T, options cluster.Options) *rig {
	t.Parallel()
	options.Host = probe.Host(t)
	c := cluster.New(t, options)
	logs := cluster.Must(snapshot.Connect(probe.Context(t), []string{c.NATS.Addr()}, secure.Access{}, 1))(t)
	t.Cleanup(logs.Close)
	return &rig{Cluster: c, t: t, admin: probe.Dial(t, c.AdminToken, c.Addrs()...), logs: logs}
}

// small is a cluster in which every room starts on host-1.
var small = cluster.Options{Routers: 1, Hosts: 1}

func (r *rig) addHost(name string, flags ...string) *cluster.Process {
	r.t.Helper()
	spec := probe.Host(r.t)
	spec.Name, spec.Flags = name, flags
	return cluster.Must(r.AddHost(r.t.Context(), spec))(r.t)
}

// create makes a room of a type of its own. A reserved seat keeps it from
// closing as empty before its players come.
func create(t *testing.T, api *cluster.API, admin *client.Client, options ...probe.Option) string {
	t.Helper()
	name := probe.Declare(t, api, options...)
	return cluster.Must(admin.Create(probe.Context(t), name, client.CreateOptions{Reserved: []string{"ann"}}))(t).ID
}

// play makes a room and seats ann in it, with some commands that are durable.
func (r *rig) play(options ...probe.Option) *probe.Player {
	r.t.Helper()
	ann := r.join(create(r.t, r.API, r.admin, options...), "ann")
	cluster.Check(r.t, ann.Count(2))
	ann.CheckLedger()
	return ann
}

func (r *rig) join(id, actor string, addrs ...string) *probe.Player {
	r.t.Helper()
	return probe.Join(r.t, r.Cluster, id, actor, addrs...)
}

func (r *rig) get(id string) client.Room {
	r.t.Helper()
	return cluster.Must(r.admin.Get(probe.Context(r.t), id))(r.t)
}

// awaitClosed waits until a room is closed, which must be for this reason.
func (r *rig) awaitClosed(id string, reason client.CloseReason) client.Room {
	r.t.Helper()
	room := probe.AwaitRoom(r.t, r.admin, id, func(room client.Room) bool { return room.Phase == client.PhaseClosed })
	if room.Ending.Reason != reason {
		r.t.Fatalf("room %s closed with %+v, want %s", id, *room.Ending, reason)
	}
	return room
}

const (
	ready    = roomdv1.HostState_HOST_STATE_READY
	degraded = roomdv1.HostState_HOST_STATE_DEGRADED
)

// stored is the last entry of a room's log.
type stored struct {
	snapshot.Head
	*clusterpb.Snapshot
}

func (r *rig) stored(id string) stored {
	r.t.Helper()
	var head snapshot.Head
	cluster.Await(r.t, func() (err error) {
		head, err = r.logs.Read(r.t.Context(), id)
		return err
	})
	return stored{head, cluster.Must(rooms.Decode(head.Entry))(r.t)}
}

// number reads one field of a stored entity.
func (s stored) number(t *testing.T, id, name string) (n uint64) {
	t.Helper()
	for _, e := range s.GetState().GetEntities() {
		for _, field := range e.GetFields() {
			if e.GetId() == id && field.GetName() == name {
				cluster.Check(t, value.Unmarshal(field.GetValue(), &n))
				return n
			}
		}
	}
	t.Fatalf("the snapshot has no %s.%s", id, name)
	return 0
}

// checkUnmoved fails unless the player's room is playable and still has its first owner.
func checkUnmoved(t *testing.T, p *probe.Player) {
	t.Helper()
	p.CheckLedger()
	if first := probe.Seen[client.Joined](p)[0].Epoch; p.View().Epoch != first {
		t.Errorf("room %s moved from epoch %d to %d\n%s", p.RoomID(), first, p.View().Epoch, p.EventLog())
	}
}

// checkSeats waits until exactly these actors are connected, and fails if a seat was ever given up or taken anew.
func checkSeats(t *testing.T, p *probe.Player, actors ...string) {
	t.Helper()
	cluster.Await(t, func() error {
		if !slices.EqualFunc(p.Seats(), actors, func(s client.Seat, actor string) bool { return s.Actor == actor && !s.InGrace }) {
			return fmt.Errorf("%s sees the seats %+v, want %q connected", p.Actor(), p.Seats(), actors)
		}
		return nil
	})
	if hooks := probe.Hooks(p.View()); probe.Runs(hooks, "created") != 1 || probe.Runs(hooks, "joined") != len(actors) || probe.Runs(hooks, "left") != 0 {
		t.Errorf("the game's hooks were %q, want one creation, a join for each of %q, and no leave", hooks, actors)
	}
}

// fault is a way to lose a host without notice.
type fault struct {
	name   string
	inject func(*testing.T, *cluster.Process)
	thaws  bool
}

var faults = []fault{
	{name: "killed", inject: func(_ *testing.T, p *cluster.Process) { p.Kill() }},
	{name: "frozen", inject: func(t *testing.T, p *cluster.Process) { p.MustFreeze(t) }, thaws: true},
}

func forEachFault(t *testing.T, test func(*rig, fault)) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) { test(start(t, small), f) })
	}
}
