package roomtest

import "github.com/roomd-dev/roomd/sdk/room"

// Fault is a command, join, departure or input that the room went on without.
type Fault struct {
	Actor      room.Actor // empty for a backend
	Input      string     // its name, if it was an input
	Unreadable bool       // it did not decode, as against making the game fail
	Cause      string
}

// Faults returns those since the last call. It needs Options.AllowFaults.
func (r *Room) Faults() []Fault {
	faults := r.faults
	r.faults = nil
	return faults
}

func (r *Room) noteFaults() {
	r.t.Helper()
	for _, f := range r.core.Faults() {
		switch {
		case r.allowFaults:
			r.faults = append(r.faults, Fault{room.Actor(f.GetActor()), f.GetInput(), f.GetUnreadable(), f.GetCause()})
		case f.GetUnreadable():
			r.t.Fatalf("roomtest: the game cannot read the input %q of %q: %s", f.GetInput(), f.GetActor(), f.GetCause())
		default:
			r.t.Fatalf("roomtest: run tick %d: %s\n%s", r.tick, f.GetCause(), f.GetStack())
		}
	}
}
