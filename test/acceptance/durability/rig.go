package durability

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// rig is one test's cluster: a router, and one host that has every room.
type rig struct {
	*cluster.Cluster
	t       *testing.T
	token   string // a backend's
	backend *client.Client
	owner   *cluster.Process
}

func start(t *testing.T, routerFlags ...string) *rig {
	t.Parallel()
	return startWith(t, probe.Host(t), routerFlags...)
}

func startWith(t *testing.T, host cluster.Spec, routerFlags ...string) *rig {
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Router: cluster.Spec{Flags: routerFlags}, Host: host})
	token := cluster.Must(c.Token(auth.Claims{Scope: auth.Backend, Subject: "backend"}))(t)
	return &rig{Cluster: c, t: t, token: token, backend: probe.Dial(t, token, c.Addrs()...), owner: c.Hosts[0]}
}

// addStandby starts the next host, and returns a function that kills the owner.
func (r *rig) addStandby() (kill func()) {
	r.t.Helper()
	next := cluster.Must(r.AddHost(r.t.Context(), probe.Host(r.t)))(r.t)
	return func() {
		r.owner.Kill()
		r.owner = next
	}
}

// play makes a room of a type of its own, and seats ann in it.
func (r *rig) play(options ...probe.Option) *probe.Player {
	r.t.Helper()
	name := probe.Declare(r.t, r.API, options...)
	room := cluster.Must(r.backend.Create(probe.Context(r.t), name, client.CreateOptions{}))(r.t)
	return probe.Join(r.t, r.Cluster, room.ID, "ann")
}

func eachDurability(t *testing.T, test func(*testing.T, *rig, probe.Option)) {
	t.Parallel()
	t.Run("snapshot", func(t *testing.T) { test(t, start(t), func(*roomdv1.RoomType) {}) })
	t.Run("seen", func(t *testing.T) { test(t, start(t), probe.DurabilitySeen) })
}

// logOf returns a function that gives the length of a room's log, and its last sequence.
func (r *rig) logOf(id string) func() (entries, last uint64) {
	t, subject := r.t, "roomd.room."+id
	ctx := t.Context()
	stream := cluster.Must(r.ConnectJetStream(t).Stream(ctx, "ROOMD_ROOMS"))(t)
	return func() (entries, last uint64) {
		t.Helper()
		info := cluster.Must(stream.Info(ctx, jetstream.WithSubjectFilter(subject)))(t)
		return info.State.Subjects[subject], cluster.Must(stream.GetLastMsgForSubject(ctx, subject))(t).Sequence
	}
}

// consumer is a backend that dedupes by id. It crashes at every third event,
// after acting on it and before saving its cursor.
type consumer struct {
	t      *testing.T
	cursor string

	mu      sync.Mutex
	byID    map[string]client.BackendEvent
	byRoom  map[string][]client.BackendEvent
	repeats int
}

func (r *rig) consume() *consumer {
	c := &consumer{t: r.t, byID: map[string]client.BackendEvent{}, byRoom: map[string][]client.BackendEvent{}}
	options := client.Options{Addrs: r.Addrs(), Token: r.token}
	var running sync.WaitGroup
	running.Go(func() {
		for ctx := r.t.Context(); ctx.Err() == nil; {
			if err := c.live(ctx, options); err != nil && ctx.Err() == nil {
				r.t.Errorf("follow events: %v", err)
				return
			}
		}
	})
	r.t.Cleanup(running.Wait)
	return c
}

func (c *consumer) live(ctx context.Context, options client.Options) error {
	backend, err := client.Dial(options)
	if err != nil {
		return err
	}
	defer backend.Close()
	save := func(cursor string) error {
		c.cursor = cursor
		return nil
	}
	for event, err := range backend.Events(ctx, client.EventsOptions{Cursor: c.cursor, SaveCursor: save}) {
		if err != nil || c.take(event) {
			return err
		}
	}
	return nil
}

func (c *consumer) take(event client.BackendEvent) (crash bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first, ok := c.byID[event.ID]; ok {
		if c.repeats++; first.Name != event.Name || string(first.Body) != string(event.Body) || (first.Ending == nil) != (event.Ending == nil) {
			c.t.Errorf("one id stands for both %+v and %+v", first, event)
		}
		return false
	}
	earlier := c.byRoom[event.RoomID]
	if n := len(earlier); event.Counter != uint64(n+1) || n > 0 && earlier[n-1].Ending != nil {
		c.t.Errorf("%+v came after %+v", event, earlier)
	}
	c.byID[event.ID], c.byRoom[event.RoomID] = event, append(earlier, event)
	return len(c.byID)%3 == 0
}

// await waits for a room's ending, and returns it with all that the room emitted.
func (c *consumer) await(id string) (emitted []client.BackendEvent, ending client.Ending) {
	c.t.Helper()
	cluster.Await(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		events := c.byRoom[id]
		if n := len(events); n > 0 && events[n-1].Ending != nil {
			emitted, ending = events[:n-1], *events[n-1].Ending
			return nil
		}
		return fmt.Errorf("room %s has no ending after %d events", id, len(events))
	})
	return emitted, ending
}

// checkRepeats fails unless the consumer had something to dedupe.
func (c *consumer) checkRepeats() {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.repeats == 0 {
		c.t.Errorf("none of %d events came twice", len(c.byID))
	}
}

func decode[T any](t *testing.T, value client.Value) (decoded T) {
	t.Helper()
	cluster.Check(t, value.Decode(&decoded))
	return decoded
}
