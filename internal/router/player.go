package router

import (
	"context"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/link"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var errTooSlow = apierr.New(apierr.TooSlow, "the client fell more than %d bytes behind", limits.ClientBacklog)

// player is one connection of a session, which outlasts any change of host.
type player struct {
	actor      string
	claims     string
	queue      *link.Queue[outgoing]
	end        context.CancelCauseFunc
	attachment atomic.Pointer[attachment] // nil while it has no host
}

// outgoing is a frame for a client, or else the end of its stream.
type outgoing struct {
	// payload is shared with other clients. It is an encoded Update if update
	// is set, and else an encoded PlayResponse.
	payload   []byte
	update    bool
	private   []byte
	lastInput uint32

	last bool
	err  error
}

func newPlayer(actor, claims string, end context.CancelCauseFunc) *player {
	return &player{actor: actor, claims: claims, queue: link.NewQueue[outgoing](limits.ClientBacklog), end: end}
}

// push never waits: a client that cannot keep up is dropped.
func (p *player) push(o outgoing, size int) {
	if !p.queue.Push(o, size) {
		p.end(errTooSlow)
	}
}

func (p *player) say(frame *roomdv1.PlayResponse) {
	if payload, err := proto.Marshal(frame); err != nil {
		p.end(err)
	} else {
		p.push(outgoing{payload: payload}, len(payload))
	}
}

// speak sends what is queued, until the stream's end is reached or ctx ends.
func (p *player) speak(ctx context.Context, send func([]byte) error) error {
	const batchBytes = 64 << 10
	var batch []outgoing
	for ctx.Err() == nil {
		select {
		case <-p.queue.Ready():
		case <-ctx.Done():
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
