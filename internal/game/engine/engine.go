// Package engine is how the platform drives a game that is written on sdk/room.
//
// It keeps these calls out of that package's public API. They need its private
// parts, so sdk/room supplies them as it is initialised: any program that has a
// room.Game has them too.
package engine

import roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"

// In each of these, game is a room.Game.
var (
	// Describe checks the whole game, and returns what a host tells the cluster about it.
	Describe func(game any) (*roomdv1.Game, []*roomdv1.RoomType, error)
	// Start begins or resumes a room, and returns its whole declared state in
	// Changes.State. It does not alter start.
	Start func(game any, start *roomdv1.Start) (Instance, *roomdv1.Changes, error)
)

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
	// Hurry has the running turn leave its remaining events to the next. Any goroutine may call it.
	Hurry()
}

// PanicError is a panic in a game.
type PanicError struct {
	Cause string // in one line
	Stack string // of the goroutine, as it panicked
}

func (e *PanicError) Error() string { return e.Cause }
