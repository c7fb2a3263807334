package roomtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Cluster is rooms that share a simulated clock, and can make requests of each other
// and of backends. Whatever lets time pass in one room runs them all.
type Cluster struct {
	t        testing.TB
	games    []room.Game
	now      time.Time
	rooms    []*Room
	lastConn uint64
	routing  routing
}

// NewCluster makes a cluster with no rooms, which knows the types of these games.
func NewCluster(t testing.TB, games ...room.Game) *Cluster {
	return &Cluster{t: t, games: games, now: time.Unix(0, 0)}
}

// New creates a room and runs its first tick. It fails the test if the game
// is faulty or refuses the parameters.
func (c *Cluster) New(options Options) *Room {
	c.t.Helper()
	r, err := c.TryNew(options)
	if err != nil {
		c.t.Fatalf("roomtest: %v", err)
	}
	return r
}

// TryNew is New, but returns the refusal.
func (c *Cluster) TryNew(options Options) (*Room, error) {
	c.t.Helper()
	req := &roomdv1.CreateRoomRequest{Type: options.Type, Key: options.Key, Properties: options.Properties, ReservedOnly: options.ReservedOnly}
	for _, actor := range options.Reserved {
		req.Reserved = append(req.Reserved, string(actor))
	}
	req.Params = c.encode("the parameters", options.Params, limits.Params)
	r, err := c.create(req, string(cmp.Or(options.Creator.Scope, room.ScopeBackend))+"/"+options.Creator.Subject, nil)
	if err != nil {
		return nil, err
	}
	r.allowFaults = options.AllowFaults
	if r.awaitStart(); r.refused() {
		return nil, r.errClosed()
	}
	return r, nil
}

// create starts a room's game, and lets no time pass.
func (c *Cluster) create(req *roomdv1.CreateRoomRequest, creator string, reserving *clusterpb.Ask) (*Room, error) {
	c.t.Helper()
	game, declared, err := c.findType(req.GetType())
	if err != nil {
		return nil, err
	}
	if err := limits.CheckProperties(req.GetProperties()); err != nil {
		return nil, err
	}
	if req.GetKey() != "" && c.Keyed(req.GetKey()) != nil {
		return nil, refusal(apierr.New(apierr.KeyTaken, "an open room already has the key %q", req.GetKey()).Detail)
	}
	if n := len(reserving.GetRequest().GetPlaces()); n > int(declared.GetCapacity()) {
		return nil, apierr.New(apierr.Invalid, "%d actors are reserved, and a room of type %q has %d seats", n, req.GetType(), declared.GetCapacity())
	}
	spec := &clusterpb.Spec{
		Id: "test", Type: declared, CreatedAt: timestamppb.New(c.now), Creator: creator,
		Key: req.GetKey(), RequestId: req.GetRequestId(), ReservedOnly: req.GetReservedOnly(),
	}
	if len(c.rooms) > 0 {
		spec.Id = fmt.Sprint("test-", len(c.rooms)+1)
	}
	r := &Room{t: c.t, cluster: c, declared: declared}
	if r.stored, err = rooms.FirstFor(spec, req, reserving); err != nil {
		return nil, err
	}
	if err := r.open(game); err != nil {
		return nil, err
	}
	c.rooms = append(c.rooms, r)
	return r, nil
}

func (c *Cluster) findType(name string) (room.Game, *roomdv1.RoomType, error) {
	for _, game := range c.games {
		_, types, err := engineOf(c.t, game).Describe()
		if err != nil {
			return game, nil, err
		}
		if len(types) == 0 && len(c.games) == 1 {
			return game, nil, fmt.Errorf("game %q has no room type: add one to its Types", game.Name)
		}
		for _, declared := range types {
			if name == "" || declared.GetName() == name {
				return game, declared, nil
			}
		}
	}
	if len(c.games) == 1 {
		return room.Game{}, nil, apierr.New(apierr.UnknownType, "game %q has no room type %q", c.games[0].Name, name)
	}
	return room.Game{}, nil, apierr.New(apierr.UnknownType, "no game of the cluster has the room type %q", name)
}

// Rooms lists the rooms, open and closed, in the order created.
func (c *Cluster) Rooms() []*Room { return slices.Clone(c.rooms) }

// Room returns the room with an id, or nil.
func (c *Cluster) Room(id string) *Room {
	return c.find(func(r *Room) bool { return r.ID() == id })
}

// Keyed returns the open room with a key, or nil.
func (c *Cluster) Keyed(key string) *Room {
	return c.find(func(r *Room) bool { return key != "" && r.stored.GetSpec().GetKey() == key && !r.closed() })
}

func (c *Cluster) find(match func(*Room) bool) *Room {
	if i := slices.IndexFunc(c.rooms, match); i >= 0 {
		return c.rooms[i]
	}
	return nil
}

// Advance lets time pass, with all the ticks, timers, deadlines and requests in it.
func (c *Cluster) Advance(d time.Duration) {
	c.t.Helper()
	end := c.now.Add(max(d, 0))
	c.run(end.Sub(c.now), func() bool { return false })
	c.now = end
}

// run runs the rooms until done holds, or they have nothing more to do within the given time.
func (c *Cluster) run(within time.Duration, done func() bool) {
	c.t.Helper()
	end := c.now.Add(within)
	c.flush()
	for spins := 0; !done(); spins++ {
		r, next := c.next()
		switch {
		case next.IsZero() || next.After(end):
			return
		case next.After(c.now):
			c.now, spins = next, 0
		case spins > maxSpins:
			c.t.Fatalf("roomtest: the room ran %d times with no time passing: does a timer keep setting itself to 0?", maxSpins)
		}
		if r != nil {
			r.turn()
		}
		c.flush()
	}
}

// next is the room that is due first, or nil if a request is.
func (c *Cluster) next() (first *Room, at time.Time) {
	at = c.routing.next()
	for _, r := range c.rooms {
		if r.closed() || r.core.Done() {
			continue
		}
		if due := r.core.Next(c.now); !due.IsZero() && (at.IsZero() || due.Before(at)) {
			first, at = r, due
		}
	}
	return first, at
}

// flush stores what is due in every room, and carries requests until none can go further.
func (c *Cluster) flush() {
	c.t.Helper()
	for more := true; more; more = c.route() {
		for _, r := range c.rooms {
			r.flush()
		}
	}
}

func (c *Cluster) dial() rooms.Conn {
	c.lastConn++
	return rooms.Conn{ID: c.lastConn}
}

func (c *Cluster) encode(what string, v any, limit int) []byte {
	c.t.Helper()
	body, err := room.NewBody(v)
	c.check("encode "+what, err)
	c.check("encode "+what, value.CheckFromClient("it", body, limit))
	return body
}

func (c *Cluster) check(action string, err error) {
	if err == nil {
		return
	}
	c.t.Helper()
	if panicked, ok := errors.AsType[*engine.PanicError](err); ok {
		c.t.Fatalf("roomtest: %s: %v\n%s", action, err, panicked.Stack)
	}
	c.t.Fatalf("roomtest: %s: %v", action, err)
}
