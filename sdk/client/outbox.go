package client

import (
	"bytes"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// What one session keeps of commands that are not yet durable, answers included.
const (
	maxCommands     = 16384
	maxCommandBytes = 16 << 20
)

// resendPause is the least time between two resends from the same number.
const resendPause = time.Second

// record is one command and what is known of it.
type record struct {
	seq  uint64
	name string
	body []byte
	// result is the latest one seen. It is current unless a failover has undone the command since.
	result  *roomdv1.CommandResult
	current bool
}

func (r *record) size() int { return len(r.name) + len(r.body) }

func (r *record) answerSize() int { return len(r.result.GetAnswer()) + len(r.result.GetRejection()) }

// outbox keeps a session's commands until they are durable, and decides which
// to send. Always, durable <= answered <= applied <= sent <= last().
type outbox struct {
	kept  []*record // numbered from durable+1
	bytes int

	durable  uint64
	answered uint64 // no result up to here is still to come
	applied  uint64 // the room has applied all up to here
	sent     uint64

	// The room sends a Gap for each command after a dropped one. So a Gap that repeats the
	// last resend only schedules one more resend, in case that one is lost too.
	resentFrom uint64
	resentAt   time.Time
	gapAgain   bool
}

func (o *outbox) last() uint64 { return o.durable + uint64(len(o.kept)) }

// between returns the kept commands after one number, up to another.
func (o *outbox) between(after, upTo uint64) []*record {
	return o.kept[after-o.durable : upTo-o.durable]
}

func (o *outbox) add(name string, body []byte) (*record, error) {
	r := &record{seq: o.last() + 1, name: name, body: body}
	if len(o.kept) >= maxCommands || o.bytes+r.size() > maxCommandBytes {
		return nil, refusal(ErrLimit, "%d commands of %d bytes are not yet durable: the limits are %d and %d",
			len(o.kept), o.bytes, maxCommands, maxCommandBytes)
	}
	o.kept = append(o.kept, r)
	o.bytes += r.size()
	return r, nil
}

// next returns the command to send now, or nil.
func (o *outbox) next() *roomdv1.Command {
	if o.sent == o.last() || o.sent-o.applied >= limits.PendingCommands {
		return nil
	}
	window, size := o.between(o.applied, o.sent+1), 0
	for _, r := range window {
		size += r.size()
	}
	if size > limits.PendingBytes {
		return nil
	}
	o.sent++
	r := window[len(window)-1]
	return &roomdv1.Command{Seq: r.seq, Name: r.name, Body: r.body, Answered: o.answered}
}

// enter starts again from the number that the room expects. Results from there
// on belong to a history that was discarded.
func (o *outbox) enter(expected uint64, now time.Time) *Error {
	if expected <= o.durable || expected > o.last()+1 {
		return refusal(ErrInternal, "the room expects command %d, but %d were made and %d are durable",
			expected, o.last(), o.durable)
	}
	for _, r := range o.between(expected-1, o.last()) {
		r.current = false
	}
	o.answered = min(o.answered, expected-1)
	o.resend(expected, now)
	return nil
}

func (o *outbox) resend(from uint64, now time.Time) {
	o.applied, o.sent = from-1, from-1
	o.resentFrom, o.resentAt, o.gapAgain = from, now, false
}

func (o *outbox) gap(expected uint64, now time.Time) {
	switch {
	case expected <= o.applied || expected > o.sent:
	case expected == o.resentFrom:
		o.gapAgain = true
	default:
		o.resend(expected, now)
	}
}

func (o *outbox) beat(now time.Time) {
	if o.gapAgain && o.applied < o.resentFrom && now.Sub(o.resentAt) >= resendPause {
		o.resend(o.resentFrom, now)
	}
}

// result takes a command's result, and reports whether it is new or has changed.
func (o *outbox) result(result *roomdv1.CommandResult) (event Result, isNew bool) {
	seq := result.GetSeq()
	if seq <= o.answered || seq > o.last() {
		return Result{}, false
	}
	o.advance(seq)
	r := o.kept[seq-o.durable-1]
	earlier := r.result
	o.bytes -= r.answerSize()
	r.result, r.current = result, true
	o.bytes += r.answerSize()
	same := earlier != nil && earlier.GetRejection() == result.GetRejection() &&
		bytes.Equal(earlier.GetAnswer(), result.GetAnswer())
	return Result{
		Seq: seq, Answer: bytes.Clone(result.GetAnswer()), Rejection: result.GetRejection(), Revised: earlier != nil,
	}, !same
}

// stored forgets commands up to seq, and reports whether the durable number rose.
func (o *outbox) stored(seq uint64) bool {
	if seq <= o.durable || seq > o.last() {
		return false
	}
	o.advance(seq)
	done := o.between(o.durable, seq)
	for _, r := range done {
		o.bytes -= r.size() + r.answerSize()
		r.body = nil
	}
	clear(done)
	o.kept, o.durable = o.kept[len(done):], seq
	return true
}

func (o *outbox) advance(seq uint64) {
	o.answered, o.applied, o.sent = max(o.answered, seq), max(o.applied, seq), max(o.sent, seq)
}
