package room

import (
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Durability says what a failover may lose.
type Durability string

// The choices for Type.Durability.
const (
	Snapshot Durability = "snapshot" // up to Type.SnapshotInterval of play
	Seen     Durability = "seen"     // nothing that any client saw: output waits until it is stored
)

// eventOverhead is what the platform counts for an event beside its name and body.
const eventOverhead = 32

// Emit sends an event to backends, which is how a game pays out or otherwise
// acts on the world. The event is stored with this tick's changes and released
// only then, so none comes from a history that a failover discards. Backends
// get it at least once, always under the same id.
//
// It panics if the body does not encode or is over 16 KiB, and past 256 KiB of
// events in one tick.
func (r *Room) Emit(name string, body any) {
	name = validText(name)
	must(limits.CheckText("an event's name", name))
	event := &roomdv1.Emit{Counter: r.emitted + 1, Name: name, Body: mustEncode("event", name, body, limits.EventBody)}
	size := eventOverhead + len(name) + len(event.Body)
	if len(r.out.Emit) == 0 {
		r.eventBytes = 0
	}
	must(limits.CheckSize("the sum of this tick's events", r.eventBytes+size, limits.EventsOfTurn))
	r.out.Emit, r.emitted, r.eventBytes = append(r.out.Emit, event), event.Counter, r.eventBytes+size
}

// SaveNow has the room written after this tick, without waiting for
// Type.SnapshotInterval. Players may still see the tick before it is stored.
// Emit does this too, and a Seen room has no need of it.
func (r *Room) SaveNow() { r.out.Save = true }

func (i *instance) backendCommand(c *roomdv1.TurnCommand) ([]byte, error) {
	if i.hooks.BackendCommand == nil {
		return nil, fmt.Errorf("unknown command %q: the game takes none from backends", c.GetName())
	}
	i.hook = "BackendCommand"
	answer, err := i.hooks.BackendCommand(&i.room, Command{Name: c.GetName(), Body: slices.Clone(c.GetBody())})
	if err != nil {
		return nil, err
	}
	return mustEncode("the answer to", c.GetName(), answer, limits.Body), nil
}
