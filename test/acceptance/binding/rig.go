package binding

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// shared serves the tests that harm no router, host or store. They keep apart by room types of their own.
var shared *cluster.Cluster

func (suite) SetUp(t *testing.T) { shared = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1}) }

// rig is one test's room type, on some cluster.
type rig struct {
	*cluster.Cluster
	t        *testing.T
	roomType string
}

// start declares a type for dedicated servers on the shared cluster. Unless an
// option says otherwise, an authority's grace outlasts the test.
func start(t *testing.T, options ...probe.Option) *rig {
	t.Parallel()
	return declare(t, shared, options...)
}

// startAlone is start on a cluster of one router and one host, for the test to harm.
func startAlone(t *testing.T, options ...probe.Option) *rig {
	t.Parallel()
	return declare(t, cluster.New(t, cluster.Options{Routers: 1, Hosts: 1}), options...)
}

func declare(t *testing.T, c *cluster.Cluster, options ...probe.Option) *rig {
	t.Helper()
	usual := []probe.Option{probe.Authority(roomdv1.Authority_AUTHORITY_EXTERNAL), probe.AuthorityGrace(5 * time.Minute), probe.Notice(50 * time.Millisecond)}
	return &rig{Cluster: c, t: t, roomType: probe.Declare(t, c.API, append(usual, options...)...)}
}

// briefGrace is the default, which runs out in a test. An offer must be accepted within it, so less would need a fast machine.
var briefGrace = probe.AuthorityGrace(3 * time.Second)

func (r *rig) tryCreate() (string, error) {
	made, err := r.Rooms.CreateRoom(r.t.Context(), &roomdv1.CreateRoomRequest{Type: r.roomType})
	return made.GetRoom().GetId(), err
}

func (r *rig) create() string {
	r.t.Helper()
	return cluster.Must(r.tryCreate())(r.t)
}

func (r *rig) join(id, actor string) *probe.Player {
	r.t.Helper()
	return probe.Join(r.t, r.Cluster, id, actor)
}

// play makes a room and seats ann in it, with some commands that are durable.
func (r *rig) play() (id string, ann *probe.Player) {
	r.t.Helper()
	id = r.create()
	ann = r.join(id, "ann")
	cluster.Check(r.t, ann.Count(2))
	ann.CheckLedger()
	return id, ann
}

func (r *rig) addHost() { cluster.Must(r.AddHost(r.t.Context(), cluster.Spec{}))(r.t) }

func (r *rig) snapshot(id string) *roomdv1.Snapshot {
	r.t.Helper()
	return cluster.Must(r.Snapshot(r.t.Context(), id))(r.t)
}

// awaitRoom waits until a room is in a phase, with a detail that holds these words.
func (r *rig) awaitRoom(id string, phase roomdv1.Phase, detail string) (room *roomdv1.Room) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		got, err := r.Rooms.GetRoom(r.t.Context(), &roomdv1.GetRoomRequest{Id: id})
		if room = got.GetRoom(); room.GetPhase() != phase || !strings.Contains(room.GetDetail(), detail) {
			return errors.Join(err, fmt.Errorf("want room %s in %s with %q, got %v", id, phase, detail, room))
		}
		return nil
	})
	return room
}

func unlisted(h *roomdv1.Host) bool { return h == nil }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text, words string) {
	t.Helper()
	if !strings.Contains(text, words) {
		t.Fatalf("got %q, want the words %q", text, words)
	}
}

func refused(t *testing.T, err error, code apierr.Code, words string) {
	t.Helper()
	if err == nil || !apierr.Is(err, code) {
		t.Fatalf("got %v, want %s with the words %q", err, code, words)
	}
	contains(t, err.Error(), words)
}

// frameLog records the frames of a stream.
type frameLog[F any] struct {
	mu     sync.Mutex
	frames []F
	cursor int // where next goes on
}

func (p *frameLog[F]) add(frame F) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frames = append(p.frames, frame)
}

// next waits for the first frame that has a part, after the one that it last gave.
func next[F, P any](t *testing.T, p *frameLog[F], part func(F) *P) (found *P) {
	t.Helper()
	cluster.Await(t, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for i := p.cursor; i < len(p.frames); i++ {
			if found = part(p.frames[i]); found != nil {
				p.cursor = i + 1
				return nil
			}
		}
		return fmt.Errorf("no %T came among %.2000s", found, fmt.Sprint(p.frames[p.cursor:]))
	})
	return found
}

// count is how many frames so far have a part.
func count[F, P any](p *frameLog[F], part func(F) *P) (n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, frame := range p.frames {
		if part(frame) != nil {
			n++
		}
	}
	return n
}
