package room

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Room is a game's handle on one room. Use it only inside that room's hooks.
type Room struct {
	id, typeName string
	creator      Creator
	step         time.Duration
	seen         bool
	lostWrites   bool
	rand         *rand.Rand
	tick         uint64
	nowUS        int64

	values
	world   world
	timers  timers
	viewers viewers
	lags    map[Actor]float64 // in ticks, of each actor's latest input
	seats   []*Seat           // in the order taken, with some that have been given up
	seatOf  map[Actor]*Seat
	awaited map[uint64]bool // the counters of requests that have had no reply
	inputs  []input         // of the current turn

	// Of the running hook.
	event       uint64 // that it runs for
	inRequest   bool   // it runs for a command or a join
	spentBefore output
	journal     []func()
	kicked      []Seat                            // those for whom Left has yet to run
	reading     atomic.Pointer[roomdv1.TurnInput] // where its loop over Inputs is
	measuring   bool                              // that loop measures the state after each input, which is slow
}

// ID is the room's id.
func (r *Room) ID() string { return r.id }

// Type is the name of the room's type.
func (r *Room) Type() string { return r.typeName }

// Creator is who created the room. If that is a player, it chose the
// parameters and first properties, which then cannot be trusted.
func (r *Room) Creator() Creator { return r.creator }

// LostWrites reports, in Hooks.Resumed, that the store has lost writes which it
// had acknowledged, as in a power cut. The room may then be further back than
// its durability allows: players may have seen more, and events may be emitted again.
func (r *Room) LostWrites() bool { return r.lostWrites }

// Durability is that of the room's type. A game whose promises rest on Seen can
// refuse any other in Hooks.Created.
func (r *Room) Durability() Durability {
	if r.seen {
		return DurabilitySeen
	}
	return DurabilitySnapshot
}

// Tick is the number of the current tick. After a failover it may go back.
func (r *Room) Tick() uint64 { return r.tick }

// Now reads the room's clock, which starts at 0 and stands still while no host
// runs the room.
func (r *Room) Now() time.Duration { return time.Duration(r.nowUS) * time.Microsecond }

// TickInterval is the fixed time that one tick stands for, or 0 if the room has no tick rate.
func (r *Room) TickInterval() time.Duration { return r.step }

// Rand is a cryptographic random source. It is seeded anew whenever the room
// resumes, so a deal that is rewound does not come out the same.
func (r *Room) Rand() *rand.Rand { return r.rand }

// Seats lists the seats of players and spectators in the order taken.
func (r *Room) Seats() []Seat {
	seats := make([]Seat, 0, len(r.seatOf))
	for _, seat := range r.seats {
		if len(r.seats) == len(r.seatOf) || !r.givenUp(seat) {
			seats = append(seats, *seat)
		}
	}
	return seats
}

// Seat finds an actor's seat.
func (r *Room) Seat(who Actor) (Seat, bool) {
	if seat := r.seatOf[who]; seat != nil {
		return *seat, true
	}
	return Seat{}, false
}

// Kick takes an actor's seat away with no grace, and reports whether there was
// one. The actor gets the reason. Hooks.Left runs once the current hook returns.
func (r *Room) Kick(who Actor, reason string) bool {
	held := r.seatOf[who]
	seat, ok := r.unseat(who)
	if ok {
		r.onUndo(func() { r.seatOf[who] = held })
		r.kicked = append(r.kicked, seat)
		r.kicks = append(r.kicks, &roomdv1.Kick{Actor: string(who), Reason: limits.CutReason(reason)})
	}
	return ok
}

func (r *Room) seat(seat Seat) {
	r.seats, r.seatOf[seat.Actor] = append(r.seats, &seat), &seat
}

func (r *Room) unseat(who Actor) (Seat, bool) {
	seat := r.seatOf[who]
	if seat == nil {
		return Seat{}, false
	}
	delete(r.seatOf, who)
	return *seat, true
}

func (r *Room) givenUp(seat *Seat) bool { return r.seatOf[seat.Actor] != seat }

// compactSeats runs between turns, when no kick can be undone.
func (r *Room) compactSeats() {
	if worthCompacting(len(r.seats), len(r.seatOf)) {
		r.seats = slices.DeleteFunc(r.seats, r.givenUp)
	}
}

// Locked reports whether the room is locked.
func (r *Room) Locked() bool { return r.locked }

// SetLocked locks or unlocks the room. Only reserved actors may take a new seat
// in a locked room; those who hold a seat may always return to it.
func (r *Room) SetLocked(locked bool) {
	if locked != r.locked {
		r.locked, r.lockSet = locked, true
	}
}

// Properties returns a copy of the room's properties.
func (r *Room) Properties() map[string]string { return maps.Clone(r.properties) }

// SetProperty sets a property, which clients and listings see and join-or-create
// filters on. One whose name begins with "roomd." is not sent to players. It panics
// past 32 properties or 4 KiB in all.
func (r *Room) SetProperty(name, value string) {
	name, value = validText(name), validText(value)
	if old, ok := r.properties[name]; ok && old == value {
		return
	}
	next := r.Properties()
	next[name] = value
	if err := limits.CheckProperties(next); err != nil {
		panic(fmt.Errorf("set property %.80q: %w", name, err))
	}
	r.properties, r.propertiesSet = next, true
}

// DeleteProperty removes a property, if the room has it.
func (r *Room) DeleteProperty(name string) {
	name = validText(name)
	if _, ok := r.properties[name]; ok {
		r.properties, r.propertiesSet = r.Properties(), true
		delete(r.properties, name)
	}
}

// Blob returns a copy of the room's blob.
func (r *Room) Blob() []byte { return bytes.Clone(r.blob) }

// SetBlob replaces the blob: bytes that are stored with the room and that no
// client gets. It counts toward the 4 MiB of declared state.
func (r *Room) SetBlob(blob []byte) {
	must(limits.CheckSize("the blob", len(blob), limits.State))
	if !bytes.Equal(blob, r.blob) {
		r.blob, r.blobSet = bytes.Clone(blob), true
	}
}

// SaveNow has the room written after this tick, without waiting for
// Type.SnapshotInterval. Players may still see the tick before it is stored.
// Emit does this too, and a Seen room has no need of it.
func (r *Room) SaveNow() { r.saved = true }

// Close ends the room once the current hook returns. Every client gets the
// result, which may be nil and may take up to 128 KiB. Only the first call counts.
//
// After that no event is handled, and Hooks.Tick does not run. The room's requests
// still go out, and players whom it is moving keep their seats until they arrive.
func (r *Room) Close(result any) {
	if r.ending == nil {
		r.ending = &roomdv1.Ending{
			Reason: roomdv1.CloseReason_CLOSE_REASON_FINISHED,
			Result: mustEncode("the result of room", r.id, result, limits.GameBody),
		}
	}
}

// validText makes a name that came from a player fit for the wire.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// must panics on a game's misuse.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
