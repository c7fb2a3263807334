package failover

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/entity"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/secure"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestMain(m *testing.M) {
	cluster.Parallel(4)
	m.Run()
}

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
	name := strings.ToLower(rand.Text())
	cluster.Check(t, api.Apply(t.Context(), probe.Type(name, options...)))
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

// awaitRecovering waits until a room is recovering, for a reason that holds these words.
func (r *rig) awaitRecovering(id, reason string) (room client.Room) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		if room = r.get(id); room.Phase != client.PhaseRecovering || !strings.Contains(room.Detail, reason) {
			return fmt.Errorf("want room %s recovering with %q, got %+v", id, reason, room)
		}
		return nil
	})
	return room
}

// awaitClosed waits until a room is closed, which must be for this reason.
func (r *rig) awaitClosed(id string, reason client.CloseReason) (room client.Room) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		if room = r.get(id); room.Phase != client.PhaseClosed {
			return fmt.Errorf("want room %s closed as %s, got %+v", id, reason, room)
		}
		return nil
	})
	if room.Ending.Reason != reason {
		r.t.Fatalf("room %s closed with %+v, want %s", id, *room.Ending, reason)
	}
	return room
}

// awaitHost waits until the operator API shows a host in a state, with these rooms.
func (r *rig) awaitHost(name string, state roomdv1.HostState, ids ...string) {
	r.t.Helper()
	slices.Sort(ids)
	cluster.Await(r.t, func() error {
		listed, err := r.Operator.ListHosts(r.t.Context(), &roomdv1.ListHostsRequest{})
		var got []string
		for _, host := range listed.GetHosts() {
			if host.GetName() == name && host.GetState() == state && slices.Equal(slices.Sorted(slices.Values(host.GetRooms())), ids) {
				return nil
			}
			got = append(got, fmt.Sprint(host.GetName(), " ", host.GetState(), host.GetRooms()))
		}
		return errors.Join(err, fmt.Errorf("want %s %s%v, got %v", name, state, ids, got))
	})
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
				cluster.Check(t, entity.Unmarshal(field.GetValue(), &n))
				return n
			}
		}
	}
	t.Fatalf("the snapshot has no %s.%s", id, name)
	return 0
}

// awaitResume waits until the room has moved for this cause, and returns the player's first view after that.
func awaitResume(t *testing.T, p *probe.Player, cause client.ResumeCause) *client.View {
	t.Helper()
	resumed := probe.Await(p, func(e client.Resumed) bool { return e.Cause != client.CauseReconnect })
	if resumed.Cause != cause {
		t.Fatalf("%s resumed after a %s, want a %s\n%s", p.Actor(), resumed.Cause, cause, p.Story())
	}
	return probe.Await[client.Updated](p).View
}

// awaitEnding waits until the player is told that the room closed, which must be for this reason.
func awaitEnding(t *testing.T, p *probe.Player, reason client.CloseReason) client.Ending {
	t.Helper()
	ended := probe.Await[client.Ended](p)
	if ended.Ending == nil || ended.Ending.Reason != reason || !errors.Is(ended.Err, client.ErrRoomClosed) {
		t.Fatalf("%s ended with %+v and %+v, want the room closed as %s\n%s", p.Actor(), ended, ended.Ending, reason, p.Story())
	}
	return *ended.Ending
}

// checkUnmoved fails unless the player's room is playable and still has its first owner.
func checkUnmoved(t *testing.T, p *probe.Player) {
	t.Helper()
	p.CheckLedger()
	if first := probe.Seen[client.Joined](p)[0].Epoch; p.View().Epoch != first {
		t.Errorf("room %s moved from epoch %d to %d\n%s", p.RoomID(), first, p.View().Epoch, p.Story())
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
	if hooks := probe.Hooks(p.View()); count(hooks, "created") != 1 || count(hooks, "joined") != len(actors) || count(hooks, "left") != 0 {
		t.Errorf("the game's hooks were %q, want one creation, a join for each of %q, and no leave", hooks, actors)
	}
}

func count(lines []string, prefix string) (n int) {
	for _, line := range lines {
		if strings.HasPrefix(line, prefix) {
			n++
		}
	}
	return n
}

// awaitLog waits until a process has printed a line that holds all of the words.
func awaitLog(t *testing.T, p *cluster.Process, words ...string) {
	t.Helper()
	cluster.Await(t, func() error {
		for line := range strings.Lines(p.Log()) {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) }) {
				return nil
			}
		}
		return fmt.Errorf("%s has not printed %q", p.Name, words)
	})
}

// fault is a way to lose a host without notice.
type fault struct {
	name   string
	strike func(*testing.T, *cluster.Process)
	thaws  bool
}

var faults = []fault{
	{name: "killed", strike: func(_ *testing.T, p *cluster.Process) { p.Kill() }},
	{name: "frozen", strike: freeze, thaws: true},
}

func freeze(t *testing.T, p *cluster.Process) {
	t.Helper()
	err := p.Freeze()
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this system cannot freeze a process")
	}
	cluster.Check(t, err)
}

func forEachFault(t *testing.T, test func(*rig, fault)) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) { test(start(t, small), f) })
	}
}
