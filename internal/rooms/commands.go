package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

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
	case seq > session.accepted+1 && r.conns.full():
		return
	case seq > session.accepted+1:
		r.conns.send(session.client, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Gap{
			Gap: &roomdv1.CommandGap{Expected: session.accepted + 1},
		}})
		return
	case session.accepted-session.applied >= limits.PendingCommands || session.pendingBytes+size > limits.PendingBytes:
		r.conns.refuse(session.client, apierr.New(apierr.Limit,
			"too many commands wait for their result: the limit is %d, or %d bytes", limits.PendingCommands, limits.PendingBytes))
		r.startGrace(s)
		return
	}
	r.queueCommand(s, session, command)
}

// queueCommand takes a session's next command. The seat is nil for a backend's or a room's.
func (r *Room) queueCommand(s *seat, session *session, command *roomdv1.Command) *work {
	seq, size, actor, rejection := command.GetSeq(), len(command.GetBody()), "", ""
	switch notFinite := value.CheckFinite(command.GetBody()); {
	case notFinite != nil:
		rejection = notFinite.Error()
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
	return w
}

func (r *Room) finishCommand(s *session, seq uint64, outcome *roomdv1.Outcome) {
	r.advance(s, seq)
	if outcome == lostOutcome {
		return
	}
	result := &roomdv1.CommandResult{Seq: seq, Answer: outcome.GetAnswer(), Rejection: limits.CutReason(outcome.GetRejection())}
	if s == r.received.session {
		r.noteReceivedResult(result)
		return
	}
	if s.keep(result); s == r.backend.session {
		r.backend.noteResult(result)
	}
	if s.client != nil && s.client.entered {
		r.conns.sendResult(s.client, result)
	}
}

// advance notes that the commands up to seq are applied.
func (r *Room) advance(s *session, seq uint64) {
	s.applied, s.accepted = seq, max(s.accepted, seq)
	s.fatal = slices.DeleteFunc(s.fatal, func(fatal uint64) bool { return fatal <= seq })
	r.note(&r.seats.unlogged, s.seat)
	if r.binding != nil && r.binding.savesWhenDue {
		r.note(&r.seats.unsaved, s.seat)
	} else {
		s.saved = seq
		if r.log.noteChange(); s == r.backend.session || s == r.received.session {
			r.log.skipInterval() // its caller waits for the write
		}
	}
}

// noteSaved notes that the declared state now shows every command applied, and every reply handled.
func (r *Room) noteSaved() {
	r.dropHeard()
	for s := range r.sessions(r.seats.unsaved.Take()) {
		if s.saved < s.applied {
			s.saved = s.applied
			r.note(&r.seats.unlogged, s.seat)
			r.log.noteChange()
		}
	}
}

func (cs *connections) markDurable(s *session, seq uint64) {
	if seq > s.durable {
		s.durable = seq
		cs.sendDurable(s)
	}
}

func (cs *connections) sendResult(c *client, result *roomdv1.CommandResult) {
	cs.send(c, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Result{Result: result}})
}

func (cs *connections) sendDurable(s *session) {
	if s.client != nil && s.client.entered && s.durable > 0 {
		cs.send(s.client, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Durable{Durable: &roomdv1.Durable{Seq: s.durable}}})
	}
}
