package rooms

import (
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// faultWindow is how long a failure counts against an actor, by the room's clock.
	faultWindow = time.Minute
	// maxRefusedNames is how many names of unreadable inputs a room logs, and reports to one session.
	maxRefusedNames = 64
	// blindFor is how long a game has to give a new seat somewhere to look from, before its author is told.
	blindFor = 2 * time.Second
)

// Fault is a frame that the game could not handle, and that the room skipped.
type Fault struct {
	*roomdv1.Fault
	// Log is false for an unreadable input of a name that has been reported, and
	// for the failure of an external authority, which has a log of its own.
	Log bool
}

// faultState is what a room knows of frames that its game could not take.
type faultState struct {
	development bool
	recent      map[string][]time.Duration // when each actor made the game fail
	refused     names
	unreported  []Fault
	dropped     int // inputs, since DroppedInputs
	toldOfBlind bool
}

// names is a bounded set of inputs' names.
type names []string

// add reports whether the name is new, and there was room for it.
func (n *names) add(name string) bool {
	if len(*n) == maxRefusedNames || slices.Contains(*n, name) {
		return false
	}
	*n = append(*n, name)
	return true
}

// EnableDevelopment makes the room send a player the reason why its input could not be read, and look for a BlindSeat.
func (r *Room) EnableDevelopment() { r.faults.development = true }

// Faults hands over those since the last call, to be counted and logged.
func (r *Room) Faults() []Fault {
	faults := r.faults.unreported
	r.faults.unreported = nil
	return faults
}

// DroppedInputs counts those since the last call that came faster than the room takes them.
func (r *Room) DroppedInputs() (n int) {
	n, r.faults.dropped = r.faults.dropped, 0
	return n
}

// BlindSeat finds a player who has never had anywhere to look from, and so sees none
// of the room's entities that have a position. If the game named an entity to look from,
// from is its id. Some games mean it, so a room finds at most one, and only in development.
func (r *Room) BlindSeat() (actor, from string, found bool) {
	if !r.faults.development || r.faults.toldOfBlind || !r.state.world.AnyPlaced() {
		return "", "", false
	}
	for _, c := range entered(r.seats.list) {
		from, looks := r.state.world.Looks(c.actor)
		c.hasLooked = c.hasLooked || looks
		// A room with no tick rate may never have a later turn.
		waited := r.pace.rate == 0 || r.clock.reading-c.enteredAt >= blindFor
		if !c.hasLooked && waited && r.state.world.HasPlacedEntity() {
			r.faults.toldOfBlind = true
			return c.actor, from, true
		}
	}
	return "", "", false
}

func (r *Room) noteFault(fault *roomdv1.Fault) {
	f, s := &r.faults, r.seatOf[fault.GetActor()]
	fault.Input, fault.Cause = limits.CutReason(fault.GetInput()), limits.CutReason(fault.GetCause())
	if !fault.GetUnreadable() {
		f.unreported = append(f.unreported, Fault{fault, r.binding == nil})
		r.countFailures(fault.GetActor(), 1)
		return
	}
	f.unreported = append(f.unreported, Fault{fault, f.refused.add(fault.GetInput())})
	if f.development && s != nil && s.viewer() != nil && s.session.refused.add(fault.GetInput()) {
		r.conns.send(s.viewer(), &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_InputRefused{
			InputRefused: &roomdv1.InputRefused{Name: fault.GetInput(), Cause: fault.GetCause()},
		}})
	}
}

func (r *Room) countFailures(actor string, failures int) {
	f, s := &r.faults, r.seatOf[actor]
	if s == nil && r.applicants[actor] == nil {
		return
	}
	if f.recent == nil {
		f.recent = map[string][]time.Duration{}
	}
	maps.DeleteFunc(f.recent, func(_ string, times []time.Duration) bool { return r.lapsed(times[len(times)-1]) })
	times := append(f.recent[actor], slices.Repeat([]time.Duration{r.clock.reading}, failures)...)
	f.recent[actor] = times[max(0, len(times)-limits.Faults):]
	if s == nil || s.departing() || !r.barred(actor) {
		return
	}
	const kicked = roomdv1.LeaveReason_LEAVE_REASON_KICKED
	s.leaving = kicked
	r.events.withdrawOf(s, func(w *work) bool { return w.session == s.session })
	r.events.add(s, func(*roomdv1.Outcome) { r.removeSeat(s, kicked, errBarred.Detail.GetMessage()) }, leftEvent(s, kicked))
}

var errBarred = apierr.New(apierr.Refused, "this player made the game fail too often, and may join again within a minute")

func (r *Room) lapsed(at time.Duration) bool { return r.clock.reading-at >= faultWindow }

// barred reports whether an actor has made the game fail too often to have a seat.
func (r *Room) barred(actor string) bool {
	times := r.faults.recent[actor]
	return len(times) == limits.Faults && !r.lapsed(times[0])
}

// Restart is for a local game that hung, or was lost some other way, in the turn
// just given: while it handled the event with this id or, if that is 0, this
// input. If that came from a player, a backend or a room, the turn is taken back, to be
// given again with that event marked as failed and without its inputs. Restart
// then returns what a new instance of the game starts from, which is the state as
// of the last turn; its answer goes to Apply. Otherwise it returns nil, and the
// driver must call Fail.
func (r *Room) Restart(cause string, id uint64, input *roomdv1.TurnInput) *roomdv1.Start {
	fault := &roomdv1.Fault{Actor: input.GetActor(), Input: input.GetName(), Cause: cause}
	if w, event := r.events.find(id); event != nil {
		contained := w.seat != nil || event.GetJoin() != nil || event.GetCommand() != nil || event.GetReply() != nil || event.GetNoShow() != nil
		if !contained || event.GetFailed() {
			return nil
		}
		event.Failed, fault.Actor, fault.Input = true, event.GetJoin().GetActor(), ""
		if w.seat != nil {
			fault.Actor = w.seat.actor
		}
	} else if input == nil {
		return nil
	}
	r.takeBack()
	r.noteFault(fault)
	// A hang stalls every player and uses up the host, so an actor gets no second one.
	r.countFailures(fault.GetActor(), limits.Faults)
	return r.startFrom(r.state.store())
}

// Retake is Restart for a game that was lost through no fault of this turn's.
// The whole turn is taken back, to be given again.
func (r *Room) Retake(turn *roomdv1.Turn) *roomdv1.Start {
	r.takeBack()
	for _, input := range slices.Backward(turn.GetInputs()) {
		s := r.seatOf[input.GetActor()]
		s.session.inputs.putBack(input)
		r.noteInput(s)
	}
	return r.startFrom(r.state.store())
}

func (r *Room) takeBack() {
	r.issued = r.tick
	r.events.recall(func(*work) *roomdv1.Outcome { return nil })
}
