package rooms

import (
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// A room that closes while it is moving players lingers: its ending is stored, its game
// runs no more, and all others are dismissed. The tombstone follows when the moves are over.

// tellGame queues work that goes on without the game, if the room closes first.
func (r *Room) tellGame(s *seat, settle func(), events ...*roomdv1.TurnEvent) {
	if r.end.decided == nil {
		r.events.add(s, func(*roomdv1.Outcome) { settle() }, events...).outlivesGame = true
		return
	}
	settle()
	r.log.storeSoon()
}

// decide fixes the room's ending.
func (r *Room) decide(ending *roomdv1.Ending) {
	r.end.decided, r.end.closing = ending, nil
	r.events.recall(func(w *work) *roomdv1.Outcome {
		if w.outlivesGame {
			return new(roomdv1.Outcome)
		}
		return nil
	})
	if r.dropHeard(); r.mustLinger() {
		for _, h := range slices.Clone(r.holds.list) {
			r.dropHold(h) // nobody may take it, and its room may be one that this room waits for
		}
		r.log.onceStored(r.seeOff)
		r.log.onceStored(r.refuseCommands)
	} else {
		r.closeForGood()
	}
}

func (r *Room) closeForGood() {
	r.end.ending = r.end.decided
	r.endAs(clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE)
}

// mustLinger also waits for the ids that are being looked up, since those must be stored.
func (r *Room) mustLinger() bool {
	if len(r.moving) > 0 {
		return true
	}
	for _, s := range r.requests.byID {
		if req := s.GetRequest(); s.GetRefusal() == nil && req.GetKind() != request.Watch && OnlyFinds(req) {
			return true
		}
	}
	return false
}

// Lingers reports whether the room has its ending, and so needs no game. The driver then calls Linger
// in place of Start and Begin, or of Delegate.
func (r *Room) Lingers() bool { return r.end.decided != nil }

// Linger resumes a room that has its ending.
func (r *Room) Linger() error {
	if err := r.state.replace(r.restored); err != nil {
		return err
	}
	r.state.settle()
	r.restored = nil
	r.log.storeSoon()
	return nil
}

// linger takes the place of a turn.
func (r *Room) linger(now time.Time) {
	if r.stage == holding {
		r.stage = running
	}
	if r.stage != running {
		r.enterWaiting() // one who returns while the tombstone is being written
		return
	}
	r.answered, r.notice.handled = true, r.notice.id != 0
	r.syncClocks(now)
	r.expireNotice()
	if r.enterWaiting(); !r.mustLinger() {
		r.closeForGood()
	}
}

func (r *Room) nextLinger(now time.Time) time.Time {
	switch deadline := min(r.errands.deadline(), r.notice.deadline()); {
	case r.stage == claiming || r.stage > running:
	case r.stage == holding || !r.answered || r.notice.id != 0 && !r.notice.handled || !r.mustLinger():
		return now
	case deadline != never && !r.still():
		return r.clock.when(deadline)
	}
	return time.Time{}
}

// seeOff ends the connections of all but those who are being moved. The ending must be stored.
func (r *Room) seeOff() {
	for _, conn := range r.conns.sorted() {
		r.seeOffOne(r.conns.byConn[conn])
	}
}

func (r *Room) seeOffActor(actor string) {
	if s := r.seatOf[actor]; s != nil {
		r.seeOffOne(s.session.client)
	}
	if a := r.applicants[actor]; a != nil {
		r.seeOffOne(a.session.client)
	}
}

func (r *Room) seeOffOne(c *client) {
	switch {
	case c == nil || r.stage != done && r.moving[c.actor] != nil && c.session != nil:
	case c.entered || c.hello.GetResume():
		r.conns.dismiss(c, r.closedFrame())
	default:
		r.conns.refuse(c, Closed(r.spec.GetId(), r.end.decided))
	}
}

func (r *Room) closedFrame() *roomdv1.Ended {
	return &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED, Ending: r.end.decided}
}

// Decided is the ending of an entry's room if that lingers, and else nil.
func Decided(entry *clusterpb.Entry) *roomdv1.Ending {
	snapshot, _ := Decode(entry) // one that does not decode has none
	return snapshot.GetEnding()
}
