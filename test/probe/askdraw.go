package probe

import (
	"math/rand/v2"
	"slices"

	"github.com/roomd-dev/roomd/sdk/room"
)

// PatientMs is the time-out of most requests. No run waits that long, so one that is lost cannot pass as timed out.
const PatientMs = 30 * 60 * 1000

// Destinations is where a run's requests can go.
type Destinations struct {
	// Rooms are ids, of rooms that may have closed. The asker's own is not among them.
	Rooms []string
	// Types are those of the rooms to create. Each has one key.
	Types []string
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// DrawRequest makes up any request but a move.
func (d Destinations) DrawRequest(random *rand.Rand) Request {
	return d.draw(random, pick(random, "create", "reserve", "reserve", "command", "command", "command", "command", "call", "call", "call", "watch"))
}

// DrawMove makes up a move.
func (d Destinations) DrawMove(random *rand.Rand, actors ...room.Actor) Request {
	a := d.draw(random, "move")
	a.Actors, a.KeepSeats = slices.Clone(actors), random.IntN(6) == 0
	return a
}

func (d Destinations) draw(random *rand.Rand, kind string) Request {
	a := Request{Kind: kind, Refuse: random.IntN(8) == 0, TimeoutMs: pick(random, 700, PatientMs, PatientMs, PatientMs, PatientMs), HoldMs: pick(random, 700, 4000, 4000)}
	roomType := pick(random, d.Types...)
	switch how := random.IntN(8); {
	case kind == "call":
	case how == 0 || how > 1 && kind == "create" || how == 2 && kind == "move":
		a.Type = roomType
	case how == 3:
		a.Key = "key-of-" + roomType
	case how < 5 || len(d.Rooms) == 0:
		a.Key, a.Type = "key-of-"+roomType, roomType
	default:
		a.Room = pick(random, d.Rooms...)
	}
	return a
}
