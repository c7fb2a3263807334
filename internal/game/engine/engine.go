// Package engine is what the platform needs of a game, whatever the game is
// written in, and a guard that outlives a game's panics and hangs.
package engine

import (
	"errors"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Game is one build of a game. It is safe for concurrent use.
type Game interface {
	// Describe checks the whole game, and returns what a host registers with the cluster.
	Describe() (*roomdv1.Game, []*roomdv1.RoomType, error)
	// Start begins or resumes a room, and returns its whole declared state in
	// Changes.State. It does not alter start. The caller closes the instance.
	Start(start *roomdv1.Start) (Instance, *roomdv1.Changes, error)
}

// Instance is a game running one room.
//
// A panic on one player's frame is undone, and listed in Changes.Faults. After any
// other, Start, Turn or Resync returns a [PanicError], and the instance takes no
// more turns. The Changes that they return belong to the caller, but for the
// values of entities' fields, which nobody may alter.
type Instance interface {
	// Turn runs one tick.
	Turn(*roomdv1.Turn) (*roomdv1.Changes, error)
	// Resync brings the game in line with the platform's seats, after a time out of contact.
	Resync([]*roomdv1.Seat) (*roomdv1.Changes, error)
	// Handling is the id of the event whose hook is running or panicked, or 0, and
	// the input that the hook is at, or nil. Any goroutine may call it.
	Handling() (event uint64, input *roomdv1.TurnInput)
	// Interrupt has the running turn leave its remaining events to the next. Any goroutine may call it.
	Interrupt()
	// Close frees what the instance holds, and does not wait. It is the last
	// call, and may come while a turn hangs.
	Close()
}

// Isolated is a Game that runs in other processes, and ends its own calls that last too long.
type Isolated interface {
	Game
	Isolated()
}

// ErrLost is from an instance whose process has ended through no known fault of
// its room's. A new one can start from the state of its last turn.
var ErrLost = errors.New("the game's process has ended")

// Source is a game in a public SDK, such as room.Game. Its Engine method
// returns a [Game], as an any so that no public signature names this package.
type Source interface{ Engine() any }

// Of returns the game behind a source.
func Of(source Source) Game { return source.Engine().(Game) }

// PanicError is a panic in a game.
type PanicError struct {
	Cause string // in one line
	Stack string // of the goroutine, as it panicked
}

func (e *PanicError) Error() string { return e.Cause }
