package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxPast is how many ended sessions, and how many kicks, a ledger remembers.
const maxPast = limits.Seats

// seatless marks the sessions of backends and of rooms. No actor has it, since it is not UTF-8.
const seatless = "\xff"

// ledger is what a room's game has done that its state does not show, for a
// platform host that may have missed it.
type ledger struct {
	current  map[string]*session  // by actor, or by the name of a session that has none
	past     []*session           // a host may go back to before they ended
	kicks    []*roomdv1.Kick      // and the seats that left or expired
	emitted  []*roomdv1.Emit      // not yet known to be stored
	requests []*roomdv1.Request   // likewise
	awaited  map[uint64]bool      // the counters of requests whose replies the game has not handled
	waiting  []*roomdv1.TurnEvent // that the game has left for a later turn
}

type session struct {
	id      string
	seq     uint64
	results []*roomdv1.CommandResult
	bytes   int
}

// note records the events that the changes of a turn cover.
func (l *ledger) note(turn *roomdv1.Turn, changes *roomdv1.Changes) {
	outcomes := changes.GetOutcomes()
	events := append(l.waiting, turn.GetEvents()...)
	l.waiting = nil
	for i, event := range events {
		if event.GetId() > changes.GetHandled() {
			l.waiting = events[i:]
			break
		}
		var outcome *roomdv1.Outcome
		if len(outcomes) > 0 && outcomes[0].GetEvent() == event.GetId() {
			outcome, outcomes = outcomes[0], outcomes[1:]
		}
		if command := event.GetCommand(); command != nil {
			l.session(command).keep(&roomdv1.CommandResult{Seq: command.GetSeq(), Answer: outcome.GetAnswer(), Rejection: outcome.GetRejection()})
		} else if left := event.GetLeft(); left != nil {
			l.noteKicks([]*roomdv1.Kick{{Actor: left.GetActor(), Left: left.GetReason()}})
		} else if reply := event.GetReply(); reply != nil {
			delete(l.awaited, reply.GetCounter())
		}
	}
	l.noteKicks(changes.GetKicks())
	l.noteOutput(turn, changes)
}

// noteOutput adds events and requests, and forgets those that a turn, if there is one, shows as stored.
func (l *ledger) noteOutput(turn *roomdv1.Turn, changes *roomdv1.Changes) {
	l.emitted = append(after(l.emitted, turn.GetEmitted()), changes.GetEmit()...)
	l.requests = append(after(l.requests, turn.GetRequested()), changes.GetRequests()...)
	for _, req := range changes.GetRequests() {
		l.await(req.GetCounter())
	}
}

func (l *ledger) await(counters ...uint64) {
	if l.awaited == nil {
		l.awaited = map[uint64]bool{}
	}
	for _, counter := range counters {
		l.awaited[counter] = true
	}
}

// replied lists those of an offer's awaited replies that the game has handled.
func (l *ledger) replied(offered []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(offered), func(counter uint64) bool { return l.awaited[counter] })
}

func after[T interface{ GetCounter() uint64 }](items []T, counter uint64) []T {
	return slices.DeleteFunc(items, func(item T) bool { return item.GetCounter() <= counter })
}

func (l *ledger) session(command *roomdv1.TurnCommand) *session {
	sender := cmp.Or(command.GetActor(), seatless+command.GetSession())
	if s := l.current[sender]; s != nil && s.id == command.GetSession() {
		return s
	}
	l.past = slices.DeleteFunc(l.past, func(s *session) bool { return s.id == command.GetSession() })
	l.retire(sender)
	if l.current == nil {
		l.current = map[string]*session{}
	}
	s := &session{id: command.GetSession()}
	l.current[sender] = s
	return s
}

func (l *ledger) retire(actor string) {
	if s := l.current[actor]; s != nil {
		delete(l.current, actor)
		s.results = slices.Clone(s.results[len(s.results)-min(len(s.results), 1):])
		l.past = appendLatest(l.past, s)
	}
}

func (l *ledger) noteKicks(kicks []*roomdv1.Kick) {
	for _, kick := range kicks {
		l.retire(kick.GetActor())
		l.kicks = appendLatest(l.kicks, kick)
	}
}

func appendLatest[T any](list []T, item T) []T {
	return append(slices.Delete(list, 0, max(0, len(list)+1-maxPast)), item)
}

// resync follows an offer's seats, and fills in why each seat that the game no longer has was removed.
func (l *ledger) resync(seats []*roomdv1.Seat, kicks []*roomdv1.Kick) {
	l.waiting = nil
	seated := make(map[string]bool, len(seats))
	for _, seat := range seats {
		seated[seat.GetActor()] = true
	}
	for actor := range l.current {
		if !strings.HasPrefix(actor, seatless) && !seated[actor] {
			l.retire(actor)
		}
	}
	for _, kick := range kicks {
		for _, first := range slices.Backward(l.kicks) {
			if first.GetActor() == kick.GetActor() && kick.GetReason() == "" {
				kick.Reason, kick.Left = first.GetReason(), first.GetLeft()
				break
			}
		}
	}
	l.noteKicks(kicks)
}

func (s *session) keep(result *roomdv1.CommandResult) {
	for len(s.results) >= limits.PendingCommands || s.bytes > limits.KeptResults {
		s.bytes -= sizeOf(s.results[0])
		s.results = s.results[1:]
	}
	s.seq, s.results, s.bytes = result.GetSeq(), append(s.results, result), s.bytes+sizeOf(result)
}

func sizeOf(result *roomdv1.CommandResult) int {
	const framing = 16
	return framing + len(result.GetAnswer()) + len(result.GetRejection())
}

// applied lists every session, with as many of the latest results as leave room for the state in one frame.
func (l *ledger) applied() (applied []*roomdv1.Applied) {
	add := func(s *session, budget int) {
		first := len(s.results)
		for ; first > 0 && sizeOf(s.results[first-1]) <= budget; first-- {
			budget -= sizeOf(s.results[first-1])
		}
		applied = append(applied, &roomdv1.Applied{Session: s.id, Seq: s.seq, Results: slices.Clone(s.results[first:])})
	}
	for _, s := range l.current {
		add(s, limits.StoredResults/len(l.current))
	}
	for _, s := range l.past {
		add(s, limits.StoredResults/len(l.past))
	}
	return applied
}
