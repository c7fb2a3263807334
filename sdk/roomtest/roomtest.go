// Package roomtest runs rooms inside a test, with no processes and on a simulated
// clock: one by [New], or several with their backends by [NewCluster].
//
// It drives the same room runtime as a host, so seats, grace, views, snapshots
// and failover behave as they do in a cluster. What it leaves out is the
// network and the stores: nothing is delayed, and no write fails. A panic in the
// game fails the test, and so does an input that it cannot read.
//
// A room's refusals and a game's rejections are the errors that a real client
// gets: match them with errors.Is, as against [client.ErrRoomFull].
//
// Joins, leaves and grace events are stored at once, so the last snapshot can be
// newer than the interval suggests. The room's random source differs from run to
// run.
package roomtest

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Options describe the room to create. All are optional.
type Options struct {
	Type       string // one of the game's Types; by default the first
	Params     any    // for the Created hook
	Properties map[string]string
	Reserved   []room.Actor
	Key        string
	// ReservedOnly gives players' seats only to those who are Reserved.
	ReservedOnly bool
	// Creator is what Room.Creator returns in the game; by default a backend.
	Creator room.Creator
	// AllowFaults has the room play on, as a host does, after an input that the game
	// cannot read or a panic on one player's frame. Room.Faults lists them.
	AllowFaults bool
}

// Room is a room under test. Use it from the test's own goroutine.
type Room struct {
	t        testing.TB
	game     room.Game
	declared *roomdv1.RoomType
	cluster  *Cluster

	stored   *clusterpb.Entry   // the log's last snapshot, which has the spec and any ending
	changes  []*clusterpb.Entry // the entries since
	epoch    uint32
	core     *rooms.Room
	instance engine.Instance
	final    *roomdv1.State // what the log held, if a failover closed the room
	tick     uint64
	timeUS   int64
	warned   bool // the notice of a transfer has run out

	allowFaults bool
	faults      []Fault

	players []*Player
	backend backend
}

// New creates a room in a cluster of its own, and runs its first tick. It fails the test if the game
// is faulty or refuses the parameters.
func New(t testing.TB, game room.Game, options Options) *Room {
	t.Helper()
	r, err := TryNew(t, game, options)
	if err != nil {
		t.Fatalf("roomtest: %v", err)
	}
	return r
}

// TryNew is New, but returns the refusal.
func TryNew(t testing.TB, game room.Game, options Options) (*Room, error) {
	t.Helper()
	return NewCluster(t, game).TryNew(options)
}

// engineOf returns what runs a game. This module's own tests run TypeScript builds through their t.
func engineOf(t testing.TB, game room.Game) engine.Game {
	if own, ok := t.(interface{ EngineOf(room.Game) engine.Game }); ok {
		return own.EngineOf(game)
	}
	return engine.Of(game)
}

// ID is the room's id.
func (r *Room) ID() string { return r.stored.GetSpec().GetId() }

// Type is the name of the room's type.
func (r *Room) Type() string { return r.declared.GetName() }

// Cluster holds the room, and any that it creates.
func (r *Room) Cluster() *Cluster { return r.cluster }

// Step runs so many ticks, or fewer if the room closes. In a room with no tick
// rate it runs only ticks that are due, and no time passes.
func (r *Room) Step(ticks int) {
	r.t.Helper()
	last := r.tick + uint64(max(ticks, 0))
	var within time.Duration
	if r.declared.GetTickRate() > 0 {
		within = time.Duration(ticks) * time.Second
	}
	r.run(within, func() bool { return r.tick >= last })
}

// Advance lets time pass, with all the ticks, timers and deadlines in it.
func (r *Room) Advance(d time.Duration) {
	r.t.Helper()
	r.cluster.Advance(d)
}

// Tick is the number of the last tick that ran.
func (r *Room) Tick() uint64 { return r.tick }

// Now is what the room's clock read at the last tick.
func (r *Room) Now() time.Duration { return time.Duration(r.timeUS) * time.Microsecond }

// View is all of the room's entities as they are now, whoever may see them.
func (r *Room) View() View { return viewOf(r.t, r.state()) }

func (r *Room) state() *roomdv1.State {
	if r.final != nil {
		return r.final
	}
	return r.core.State()
}

// Properties returns the room's properties.
func (r *Room) Properties() map[string]string { return maps.Clone(r.state().GetProperties()) }

// Locked reports whether the room is locked.
func (r *Room) Locked() bool { return r.state().GetLocked() }

// Blob returns the room's blob.
func (r *Room) Blob() []byte { return slices.Clone(r.state().GetBlob()) }

// Close closes the room as a backend or an operator would.
func (r *Room) Close() {
	r.t.Helper()
	r.core.Close(&roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REQUESTED})
	r.await("the room to close", r.closed)
}

// Ending is how a room closed.
type Ending struct {
	// Reason is client.CloseFinished if the game closed the room, and
	// client.CloseAuthorityLost after a failover under the policy room.LossClose.
	Reason client.CloseReason
	Detail string
	Result room.Body
}

// Ending reports how the room closed, if it has.
func (r *Room) Ending() (Ending, bool) {
	ending := r.stored.GetEnding()
	return Ending{client.CloseReason(words.Of(ending.GetReason())), ending.GetDetail(), ending.GetResult()}, r.closed()
}

func (r *Room) closed() bool { return r.stored.GetEnding() != nil }

func (r *Room) refused() bool {
	return r.stored.GetEnding().GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED
}

func (r *Room) check(action string, err error) {
	r.t.Helper()
	r.cluster.check(action, err)
}
