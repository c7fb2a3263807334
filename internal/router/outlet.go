package router

import (
	"context"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/task"
)

// outlet is the sending side of a player's or an authority's connection.
type outlet struct {
	queue   *link.Queue[outgoing]
	backlog int
	end     context.CancelCauseFunc
}

// outgoing is a frame for a client, or else the end of its stream.
type outgoing struct {
	// payload is shared with other clients. It is an encoded Update if update
	// is set, and else a whole frame.
	payload   []byte
	update    bool
	private   []byte
	lastInput uint32

	last bool
	err  error
}

func newOutlet(backlog int, end context.CancelCauseFunc) outlet {
	return outlet{queue: link.NewQueue[outgoing](backlog), backlog: backlog, end: end}
}

func (p *outlet) tooSlow() error {
	return apierr.New(apierr.TooSlow, "the client fell too far behind: up to %d bytes may wait for it", p.backlog)
}

// push never waits: a client that cannot keep up is dropped.
func (p *outlet) push(o outgoing, size int) {
	if !p.queue.Push(o, size) {
		p.end(p.tooSlow())
	}
}

func (p *outlet) say(frame proto.Message) {
	if payload, err := proto.Marshal(frame); err != nil {
		p.end(err)
	} else {
		p.push(outgoing{payload: payload}, len(payload))
	}
}

// speak sends what is queued, until the stream's end is reached or ctx ends.
func (p *outlet) speak(ctx context.Context, send func([]byte) error) error {
	const batchBytes = 64 << 10
	var batch []outgoing
	for ctx.Err() == nil {
		if _, ready := task.Receive(ctx, p.queue.Ready(), task.Forever); !ready {
			continue
		}
		batch = p.queue.Take(batch[:0], batchBytes)
		for _, o := range batch {
			if o.last {
				return o.err
			}
			if err := send(o.frame()); err != nil {
				return err
			}
		}
		clear(batch)
	}
	return context.Cause(ctx)
}

// Field numbers of PlayResponse.update and Update.last_input.
const (
	updateField    = 1
	lastInputField = 3
)

// frame is the encoded PlayResponse. Protobuf merges encodings that are joined,
// so an update is made a client's own without being decoded.
func (o outgoing) frame() []byte {
	if !o.update {
		return o.payload
	}
	var scratch [8]byte
	own := scratch[:0]
	if o.lastInput != 0 {
		own = protowire.AppendVarint(protowire.AppendTag(own, lastInputField, protowire.VarintType), uint64(o.lastInput))
	}
	size := len(o.payload) + len(o.private) + len(own)
	frame := protowire.AppendTag(make([]byte, 0, size+6), updateField, protowire.BytesType)
	frame = protowire.AppendVarint(frame, uint64(size))
	return append(append(append(frame, o.payload...), o.private...), own...)
}
