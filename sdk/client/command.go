package client

import "context"

// Command is a command that a session has accepted for sending.
type Command struct {
	// Seq is its number in the session, from 1.
	Seq uint64

	session *Session
	record  *record
}

// Answer waits for the game's response and decodes it into v, unless v is nil.
// It fails with [ErrRejected], [ErrAnswerLost] or [ErrUnknown].
//
// The response is provisional: a failover may apply the command again with
// another outcome. Once [Command.Durable] has returned nil, Answer gives the final one.
func (c *Command) Answer(ctx context.Context, v any) error {
	core, r := c.session.core, c.record
	var answer Value
	var failure error
	if err := c.session.wait(ctx, func() bool {
		switch {
		case r.current && r.result.GetRejection() != "":
			failure = refusal(ErrRejected, "%s", r.result.GetRejection())
		case r.current:
			answer = r.result.GetAnswer()
		case r.seq <= core.commands.durable:
			failure = refusal(ErrAnswerLost, "command %d is durable, but its answer was lost while the session was out of contact", r.seq)
		case core.err != nil:
			failure = c.unknown()
		default:
			return false
		}
		return true
	}); err != nil {
		return err
	}
	if failure != nil || v == nil {
		return failure
	}
	return answer.Decode(v)
}

// Durable waits until the command's outcome is stored and will never be undone.
// That outcome may be a rejection, which [Command.Answer] reports. If the
// session ends first, Durable fails with [ErrUnknown].
func (c *Command) Durable(ctx context.Context) error {
	core := c.session.core
	var failure error
	if err := c.session.wait(ctx, func() bool {
		durable := c.record.seq <= core.commands.durable
		if !durable && core.err != nil {
			failure = c.unknown()
		}
		return durable || failure != nil
	}); err != nil {
		return err
	}
	return failure
}

func (c *Command) unknown() error {
	return refusal(ErrUnknown, "the outcome of command %d is unknown: %v", c.record.seq, c.session.core.err)
}
