package promises

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	game "github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

func exactlyOnce(h *History) error {
	inOrder := func(l probe.Ledger) bool { return l.Faults == 0 && l.Applied == l.Last }
	for _, s := range h.sessions {
		for _, stay := range s.stays {
			for _, v := range stay.views {
				if !inOrder(v.Ledger) || v.Ledger.Last > v.sent || v.Ledger.Last < v.durable {
					return fmt.Errorf("%s saw %+v in epoch %d, with %d sent and %d durable", s, v.Ledger, stay.epoch, v.sent, v.durable)
				}
			}
		}
		stored := uint64(0)
		for _, w := range s.room.writes {
			ledger, whole := w.ledger(s.actor)
			applied := ledger.Applied
			if seat := w.seat(s.actor); seat != nil {
				applied = seat.GetApplied()
			} else if !whole {
				// A seat's last command may be stored with its end.
				stored = max(stored, w.changedLedger(s.actor).Applied)
				continue
			}
			if whole && (!inOrder(ledger) || ledger.Applied != applied) || applied < stored {
				return fmt.Errorf("%s has %+v at command %d in the log of epoch %d, after command %d", s, ledger, applied, w.epoch, stored)
			}
			stored = applied
		}
		if h.Complete && stored < s.durable {
			return fmt.Errorf("%s was told that %d commands are durable, and the log has %d", s, s.durable, stored)
		}
	}
	return nil
}

func (w write) seat(actor string) *clusterpb.StoredSeat {
	for _, seat := range w.frame.GetSeats() {
		if seat.GetActor() == actor {
			return seat
		}
	}
	return nil
}

func seatsHold(h *History) error {
	for _, r := range h.rooms {
		if ending := r.ending(); ending != nil && r.declared != nil && !r.mayClose && !r.wasRefused() && !declares(r.declared, r.reasonOf(ending)) {
			return fmt.Errorf("room %s closed with %v, which its type does not allow", r.id, ending)
		}
		for i := 1; h.Complete && i < len(r.writes); i++ {
			if last, next := r.writes[i-1], r.writes[i]; next.epoch > last.epoch && next.frame.GetTimeUs() != last.frame.GetTimeUs() {
				return fmt.Errorf("the clock of room %s ran with no owner, before epoch %d", r.id, next.epoch)
			}
		}
	}
	for _, s := range h.sessions {
		if s.leaving || len(s.stays) == 0 {
			continue
		}
		if err := s.keptSeat(h.Complete); err != nil {
			return fmt.Errorf("%s %w", s, err)
		}
	}
	return nil
}

// reasonOf is why a room closed. If a host is lost while it closes an external authority's room,
// the next one learns of the close from that authority, and stores it as finished.
func (r *room) reasonOf(ending *roomdv1.Ending) roomdv1.CloseReason {
	var outcome probe.Outcome
	if last := r.tombstone(); last != nil && last.epoch > 1 && roomtype.Delegated(r.declared) &&
		ending.GetReason() == roomdv1.CloseReason_CLOSE_REASON_FINISHED && game.Body(ending.GetResult()).Decode(&outcome) == nil {
		return words.Value[roomdv1.CloseReason](outcome.Why)
	}
	return ending.GetReason()
}

// declares reports whether a room of a type may close by itself for a reason.
func declares(declared *roomdv1.RoomType, reason roomdv1.CloseReason) bool {
	switch reason {
	case roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST:
		return declared.GetOnLoss() != roomdv1.LossPolicy_LOSS_POLICY_REPLACE
	case roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED:
		return declared.GetOnGraceEnd() == roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM
	case roomdv1.CloseReason_CLOSE_REASON_MAX_LIFETIME:
		return declared.GetMaxLifetime() != nil
	}
	return reason == roomdv1.CloseReason_CLOSE_REASON_EMPTY
}

func (s *Session) keptSeat(complete bool) error {
	grace := s.room.declared.GetGrace().AsDuration()
	switch reason := s.ended.GetReason(); {
	case s.ended == nil || reason == roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED:
	case (reason == roomdv1.LeaveReason_LEAVE_REASON_MOVED || reason == roomdv1.LeaveReason_LEAVE_REASON_EXPIRED) && s.history.arrival(s.room, s.actor) != 0:
		// A room keeps nothing of a seat that is gone, so a player who was out of contact at its arrival hears "expired".
	case reason != roomdv1.LeaveReason_LEAVE_REASON_EXPIRED:
		return fmt.Errorf("lost its seat as %s", words.Of(reason))
	case s.endedAt.Sub(s.lastReachedOwner()) < grace:
		return fmt.Errorf("lost its seat %s after it last reached the room, within its grace of %s", s.endedAt.Sub(s.lastReachedOwner()), grace)
	}
	// A seat that was stored stays so, until the room's own clock has run for the grace since the player was last there.
	if !complete {
		return nil
	}
	writes, first := s.room.writes, -1
	for i, w := range writes {
		if !w.at.After(s.stays[0].at) && w.seat(s.actor) != nil {
			first = i // an earlier seat may have expired before its player was notified
		}
	}
	if first < 0 {
		return errors.New("was let in with no seat in the log")
	}
	n := slices.IndexFunc(writes[first:], func(w write) bool { return w.seat(s.actor) == nil })
	if n < 0 {
		return nil
	}
	gone := writes[first+n]
	if s.history.arrivedBy(gone.when, s.room, s.actor) {
		return nil
	}
	if away := time.Duration(gone.frame.GetTimeUs())*time.Microsecond - s.lastThere(gone); away < grace {
		return fmt.Errorf("lost its seat in epoch %d after %s of the room's time, within its grace of %s", gone.epoch, away, grace)
	}
	return nil
}

// lastReachedOwner is a moment after which the room's true owner received a command from the session. An entry
// shows less: it may be to an owner that has yet to learn that it is replaced.
func (s *Session) lastReachedOwner() time.Time {
	if s.durable == 0 || s.durable > uint64(len(s.sent)) {
		return time.Time{}
	}
	return s.sent[s.durable-1]
}

// lastThere is the room's time when the session last saw it, in the history that led to a write.
func (s *Session) lastThere(w write) (there time.Duration) {
	for _, stay := range s.stays {
		if stay.epoch > w.epoch || len(stay.views) == 0 {
			continue
		}
		var kept time.Duration // how much of that epoch survived
		for _, stored := range s.room.writes {
			if stored.epoch == stay.epoch {
				kept = time.Duration(stored.frame.GetTimeUs()) * time.Microsecond
			}
		}
		// If its entry was in what a failover discarded, so was its return from grace.
		if stay.views[0].Time < kept {
			there = min(stay.views[len(stay.views)-1].Time, kept)
		}
	}
	return there
}

func noNodeNames(h *History) error {
	if len(h.nodes) == 0 {
		return errors.New("no host's name was recorded")
	}
	for _, name := range h.nodes {
		if bytes.Contains(h.replies, []byte(name)) {
			return fmt.Errorf("the room API returned %q", name)
		}
		for _, s := range h.sessions {
			if bytes.Contains(s.wire, []byte(name)) {
				return fmt.Errorf("%s was sent %q", s, name)
			}
		}
	}
	return nil
}

func privateStaysPrivate(h *History) error {
	// Every private text of the probe begins so.
	const mark = "private-to-"
	for _, s := range h.sessions {
		own := []byte(probe.SecretText(s.actor))
		saw := slices.ContainsFunc(s.stays, func(stay *stay) bool { return len(stay.views) > 0 })
		if saw && !bytes.Contains(s.wire, own) {
			return fmt.Errorf("%s never got its own secret, so the record of its bytes cannot be trusted", s)
		}
		if _, rest, found := bytes.Cut(bytes.ReplaceAll(s.wire, own, nil), []byte(mark)); found {
			return fmt.Errorf("%s was sent %q", s, mark+string(rest[:min(len(rest), 12)]))
		}
	}
	return nil
}
