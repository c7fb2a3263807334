package rooms

import (
	"iter"
	"slices"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// session is one client's use of a seat. Its command numbers move through
// accepted, applied, saved, cut and durable, in that order. Saved is behind
// applied only while an external authority owes a blob.
type session struct {
	id     string
	client *client // nil while it has no connection
	stored bool

	accepted, applied, saved, cut, durable uint64

	ticket *clusterpb.StoredTicket

	pendingBytes int
	results      []*roomdv1.CommandResult
	resultBytes  int
	fatal        []uint64

	inputs       []*roomdv1.TurnInput
	latestInput  uint32
	takenInputs  []takenInput // in turns that are not answered yet
	appliedInput uint32
}

type takenInput struct {
	tick uint64
	seq  uint32
}

// lastInput is the last input that the turns up to a tick held.
func (s *session) lastInput(tick uint64) uint32 {
	n := 0
	for ; n < len(s.takenInputs) && s.takenInputs[n].tick <= tick; n++ {
		s.appliedInput = s.takenInputs[n].seq
	}
	s.takenInputs = slices.Delete(s.takenInputs, 0, n)
	return s.appliedInput
}

func restoreSession(stored *clusterpb.StoredSeat) *session {
	n := stored.GetApplied()
	s := &session{id: stored.GetSession(), stored: true, accepted: n, applied: n, saved: n, ticket: stored.GetTicket(), cut: n, durable: n, fatal: stored.GetFatal()}
	for _, result := range stored.GetResults() {
		s.keep(result)
	}
	return s
}

// playing returns the seat for which a connection may act, or nil.
func (r *Room) playing(conn Conn) *seat {
	c := r.clients[conn]
	if c == nil || !c.entered || r.stage != running {
		return nil
	}
	s := r.seatOf[c.actor]
	if s == nil || s.session != c.session || s.departing() {
		return nil
	}
	return s
}

// Input queues an input for the next turn.
func (r *Room) Input(conn Conn, input *roomdv1.Input) {
	s := r.playing(conn)
	if s == nil || s.spectator || input.GetSeq() <= s.session.latestInput {
		return
	}
	session := s.session
	if len(session.inputs) == limits.InputsPerTick {
		session.inputs = slices.Delete(session.inputs, 0, 1)
	}
	session.inputs = append(session.inputs, &roomdv1.TurnInput{Actor: s.actor, Name: input.GetName(), Body: input.GetBody()})
	session.latestInput = input.GetSeq()
	r.hasInputs = true
}

func (r *Room) takeInputs() []*roomdv1.TurnInput {
	if !r.hasInputs {
		return nil
	}
	r.hasInputs = false
	inputs := make([]*roomdv1.TurnInput, 0, len(r.seats))
	for _, s := range r.seats {
		session := s.session
		if !s.departing() {
			inputs = append(inputs, session.inputs...)
		}
		if len(session.inputs) > 0 {
			session.takenInputs = append(session.takenInputs, takenInput{r.issued, session.latestInput})
		}
		clear(session.inputs)
		session.inputs = session.inputs[:0]
	}
	return inputs
}

// Command queues a command for the next turn, if it is the one expected.
func (r *Room) Command(conn Conn, command *roomdv1.Command) {
	s := r.playing(conn)
	if s == nil {
		return
	}
	session, seq, size := s.session, command.GetSeq(), len(command.GetBody())
	session.forget(command.GetAnswered())
	switch {
	case seq <= session.accepted:
		return
	case seq > session.accepted+1 && r.seen.full():
		return
	case seq > session.accepted+1:
		r.send(session.client, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Gap{
			Gap: &roomdv1.CommandGap{Expected: session.accepted + 1},
		}})
		return
	case session.accepted-session.applied >= limits.PendingCommands || session.pendingBytes+size > limits.PendingBytes:
		r.refuse(session.client, apierr.New(apierr.Limit,
			"too many commands wait for their result: the limit is %d, or %d bytes", limits.PendingCommands, limits.PendingBytes))
		r.startGrace(s)
		return
	}
	r.queueCommand(s, session, command)
}

// queueCommand takes a session's next command. The seat is nil for a backend's.
func (r *Room) queueCommand(s *seat, session *session, command *roomdv1.Command) {
	seq, size, actor, rejection := command.GetSeq(), len(command.GetBody()), "", ""
	switch {
	case s != nil && s.spectator:
		rejection = "spectators cannot send commands"
	case slices.Contains(session.fatal, seq):
		rejection = "the command made the game fail"
	case s != nil:
		actor = s.actor
	}
	session.accepted = seq
	session.pendingBytes += size
	finish := func(outcome *roomdv1.Outcome) {
		session.pendingBytes -= size
		r.finishCommand(session, seq, outcome)
	}
	var w *work
	if rejection != "" {
		w = r.events.add(s, func(*roomdv1.Outcome) { finish(&roomdv1.Outcome{Rejection: rejection}) })
	} else {
		w = r.events.add(s, finish, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Command{Command: &roomdv1.TurnCommand{
			Actor: actor, Session: session.id, Seq: seq, Name: command.GetName(), Body: command.GetBody(),
		}}})
	}
	w.session, w.seq = session, seq
}

func (r *Room) finishCommand(s *session, seq uint64, outcome *roomdv1.Outcome) {
	r.advance(s, seq)
	if outcome == lostOutcome {
		return
	}
	result := &roomdv1.CommandResult{Seq: seq, Answer: outcome.GetAnswer(), Rejection: limits.CutReason(outcome.GetRejection())}
	if s.keep(result); s == r.backend.session {
		r.backend.noteResult(result)
	}
	if s.client != nil && s.client.entered {
		r.sendResult(s.client, result)
	}
}

// advance notes that the commands up to seq are applied.
func (r *Room) advance(s *session, seq uint64) {
	s.applied, s.accepted = seq, max(s.accepted, seq)
	s.fatal = slices.DeleteFunc(s.fatal, func(fatal uint64) bool { return fatal <= seq })
	if r.binding == nil || !r.binding.savesWhenDue {
		s.saved, r.log.changed = seq, true
		r.log.urgent = r.log.urgent || s == r.backend.session // its caller waits for the write
	}
}

// noteSaved notes that the declared state now shows every command applied.
func (r *Room) noteSaved() {
	for s := range r.sessions() {
		if s.saved < s.applied {
			s.saved, r.log.changed = s.applied, true
		}
	}
}

// sessions yields those of the seats, and the backends'.
func (r *Room) sessions() iter.Seq[*session] {
	return func(yield func(*session) bool) {
		for _, s := range r.seats {
			if !yield(s.session) {
				return
			}
		}
		if r.backend.session != nil {
			yield(r.backend.session)
		}
	}
}

func (s *session) store() *clusterpb.StoredSeat {
	return &clusterpb.StoredSeat{Session: s.id, Applied: s.saved, Results: s.savedResults(), Ticket: s.ticket, Fatal: s.fatal}
}

func (s *session) savedResults() []*roomdv1.CommandResult {
	n := len(s.results)
	for n > 0 && s.results[n-1].GetSeq() > s.saved {
		n--
	}
	return s.results[:n]
}

// keep holds a result for a client that may miss it in a reconnect.
func (s *session) keep(result *roomdv1.CommandResult) {
	for len(s.results) >= limits.PendingCommands || s.resultBytes > limits.KeptResults {
		s.forget(s.results[0].GetSeq())
	}
	s.results = append(s.results, result)
	s.resultBytes += resultSize(result)
}

func (s *session) forget(upTo uint64) {
	for len(s.results) > 0 && s.results[0].GetSeq() <= upTo {
		s.resultBytes -= resultSize(s.results[0])
		s.results = s.results[1:]
	}
}

func resultSize(result *roomdv1.CommandResult) int {
	return len(result.GetAnswer()) + len(result.GetRejection())
}

func (r *Room) sendResult(c *client, result *roomdv1.CommandResult) {
	r.send(c, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Result{Result: result}})
}

func (r *Room) sendDurable(s *session) {
	if s.client != nil && s.client.entered && s.durable > 0 {
		r.send(s.client, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Durable{Durable: &roomdv1.Durable{Seq: s.durable}}})
	}
}

func (r *Room) markDurable(s *session, seq uint64) {
	if seq > s.durable {
		s.durable = seq
		r.sendDurable(s)
	}
}

// endSession tells a session that it is over, once that is stored. The same
// write stores the effects of the commands applied so far.
func (r *Room) endSession(s *session, ended *roomdv1.Ended) {
	saved := s.saved
	r.onceStored(func() {
		r.markDurable(s, saved)
		if s.client != nil {
			r.dismiss(s.client, ended)
		}
	})
}
