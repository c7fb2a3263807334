package promises

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func oneOwner(h *History) error {
	for _, r := range h.rooms {
		for i := 1; i < len(r.writes); i++ {
			last, next := r.writes[i-1], r.writes[i]
			if next.epoch < last.epoch || next.epoch == last.epoch && next.counter <= last.counter {
				return fmt.Errorf("room %s stored write %d of epoch %d after write %d of epoch %d", r.id, next.counter, next.epoch, last.counter, last.epoch)
			}
		}
	}
	for _, s := range h.sessions {
		epoch, tick := uint32(0), uint64(0)
		for _, stay := range s.stays {
			fenced := func(w write) bool { return w.epoch == stay.epoch && w.counter == 1 && !w.at.After(stay.at) }
			switch {
			case stay.epoch < epoch:
				return fmt.Errorf("%s entered epoch %d after epoch %d", s, stay.epoch, epoch)
			case h.Complete && !slices.ContainsFunc(s.room.writes, fenced):
				return fmt.Errorf("%s entered epoch %d before its claim was stored", s, stay.epoch)
			case stay.epoch > epoch:
				epoch, tick = stay.epoch, 0
			}
			for _, v := range stay.views {
				if v.Tick < tick {
					return fmt.Errorf("%s saw tick %d after %d in epoch %d", s, v.Tick, tick, epoch)
				}
				tick = v.Tick
			}
		}
	}
	return nil
}

// writeInFlight is how long a write may take before clients are told that the store is failing.
const writeInFlight = time.Second

func boundedLoss(h *History) error {
	if err := h.eachClaim(func(last write) bool { return last.kind != clusterpb.EntryKind_ENTRY_KIND_RELEASED }); err != nil {
		return err
	}
	for _, s := range h.sessions {
		declared := s.room.declared
		for _, m := range s.moves() {
			if declared.GetDurability() == roomdv1.Durability_DURABILITY_SEEN {
				if err := m.lostNothing(); err != nil {
					return fmt.Errorf("%s, whose durability is seen: %w", s, err)
				}
				continue
			}
			// The write before the one in flight may have been slow too, and stretched the interval.
			bound := max(declared.GetSnapshotInterval().AsDuration(), writeInFlight) + writeInFlight
			if m.from.warned {
				bound += declared.GetMaxUnprotected().AsDuration()
			}
			lost := int64(m.before.Clock.Ticks) - int64(m.after.Clock.ResumedAt)
			// After a stall, a room runs a few overdue ticks at once.
			const catchUp = 4
			if rate := declared.GetTickRate(); rate > 0 && float64(lost) > bound.Seconds()*float64(rate)+catchUp {
				return fmt.Errorf("%s lost %d ticks at %d Hz from epoch %d to %d: the bound is %s", s, lost, rate, m.from.epoch, m.to.epoch, bound)
			}
		}
	}
	return nil
}

func losslessTransfer(h *History) error {
	if err := h.eachClaim(func(last write) bool { return last.kind == clusterpb.EntryKind_ENTRY_KIND_RELEASED }); err != nil {
		return err
	}
	for _, s := range h.sessions {
		for _, m := range s.moves() {
			if err := m.lostNothing(); err != nil && m.to.cause == roomdv1.EntryCause_ENTRY_CAUSE_TRANSFER {
				return fmt.Errorf("%s: %w", s, err)
			}
		}
	}
	return nil
}

func (m move) lostNothing() error {
	if m.after.Clock.ResumedAt < m.before.Clock.Ticks || m.after.Tick < m.before.Tick || m.after.Ledger.Applied < m.before.Ledger.Applied {
		return fmt.Errorf("it saw %+v in epoch %d, and then %+v in epoch %d", m.before.View, m.from.epoch, m.after.View, m.to.epoch)
	}
	return nil
}

// eachClaim checks that claims go on from exactly the write before them, where that is of interest.
func (h *History) eachClaim(interest func(last write) bool) error {
	if !h.Complete {
		return nil
	}
	for _, r := range h.rooms {
		for i := 1; i < len(r.writes); i++ {
			if last, claim := r.writes[i-1], r.writes[i]; claim.epoch > last.epoch && interest(last) {
				if err := continues(last, claim); err != nil {
					return fmt.Errorf("room %s, claimed at epoch %d: %w", r.id, claim.epoch, err)
				}
			}
		}
	}
	return nil
}

func continues(last, claim write) error {
	if last.frame.GetTick() != claim.frame.GetTick() {
		return fmt.Errorf("it went from tick %d to %d", last.frame.GetTick(), claim.frame.GetTick())
	}
	sameSeat := func(a, b *clusterpb.StoredSeat) bool {
		return a.GetActor() == b.GetActor() && a.GetSession() == b.GetSession() && a.GetApplied() == b.GetApplied()
	}
	if !slices.EqualFunc(last.frame.GetSeats(), claim.frame.GetSeats(), sameSeat) {
		return fmt.Errorf("its seats went from %v to %v", last.frame.GetSeats(), claim.frame.GetSeats())
	}
	for _, was := range last.frame.GetState().GetEntities() {
		kept := func(is *roomdv1.Entity) bool {
			// The probe notes each resume in these two.
			return is.GetId() == was.GetId() && (is.GetKind() == "clock" || is.GetKind() == "hooks" || proto.Equal(is, was))
		}
		if !slices.ContainsFunc(claim.frame.GetState().GetEntities(), kept) {
			return fmt.Errorf("entity %s was lost or changed", was.GetId())
		}
	}
	return nil
}

// ending is the first that anyone stored or reported.
func (r *room) ending() *roomdv1.Ending {
	for _, w := range r.writes {
		if w.ending != nil {
			return w.ending
		}
	}
	for _, t := range r.reports {
		if t.ending != nil {
			return t.ending
		}
	}
	return nil
}

func oneEnding(h *History) error {
	endings := map[*room]*roomdv1.Ending{}
	agree := func(r *room, source string, ending *roomdv1.Ending) error {
		stored := slices.ContainsFunc(r.writes, func(w write) bool { return w.ending != nil })
		switch {
		case ending == nil:
		case h.Complete && !stored:
			return fmt.Errorf("%s has the ending %v for room %s, whose log has none", source, ending, r.id)
		case endings[r] == nil:
			endings[r] = ending
		case !proto.Equal(ending, endings[r]):
			return fmt.Errorf("%s has the ending %v for room %s, which ended with %v", source, ending, r.id, endings[r])
		}
		return nil
	}
	for _, r := range h.rooms {
		endings[r] = r.ending()
		for i, w := range r.writes {
			if w.kind == clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE && i < len(r.writes)-1 {
				return fmt.Errorf("room %s was written to after its tombstone", r.id)
			}
			if w.ending != nil && !proto.Equal(w.ending, endings[r]) {
				return fmt.Errorf("room %s stored the ending %v, and then %v", r.id, endings[r], w.ending)
			}
		}
		closedAt := map[string]bool{}
		for _, t := range r.reports {
			closed := t.phase == roomdv1.Phase_PHASE_CLOSED
			if closedAt[t.source] && !closed {
				return fmt.Errorf("%s reported that room %s was closed, and then %s", t.source, r.id, t.phase)
			}
			closedAt[t.source] = closed
			if err := agree(r, t.source, t.ending); err != nil {
				return err
			}
		}
	}
	for _, s := range h.sessions {
		if s.late > 0 {
			return fmt.Errorf("%s received a frame after its end", s)
		}
		if err := agree(s.room, s.actor, s.ended.GetEnding()); err != nil {
			return err
		}
	}
	return nil
}

func selfHealing(h *History) error {
	if h.healed.IsZero() {
		return errors.New("the run never healed its faults")
	}
	for _, r := range h.rooms {
		back := func(t report) bool {
			return t.phase == roomdv1.Phase_PHASE_CLOSED || t.phase == roomdv1.Phase_PHASE_RUNNING && t.at.After(h.healed)
		}
		if r.declared != nil && !slices.ContainsFunc(r.reports, back) {
			return fmt.Errorf("room %s is neither running nor closed", r.id)
		}
	}
	for _, s := range h.sessions {
		if s.ended == nil && !s.leaving && s.lastReachedOwner().Before(h.healed) {
			return fmt.Errorf("%s has had no new command made durable, and no end: %d of %d are durable", s, s.durable, len(s.sent))
		}
	}
	return nil
}
