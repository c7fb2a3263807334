package router

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/router/merge"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// backlog is what waits for a client that is behind, kept small: its updates
// become one, in the place of the first. So a view may be newer than the
// results and messages that follow it, and is never older.
type backlog struct {
	frames  []outgoing // at most one is an update: a placeholder for the merged updates
	updates *merge.Updates
	bytes   int // of the other frames
}

// frameOverhead counts for each frame, so that small ones are bounded too.
const frameOverhead = 64

func (b *backlog) add(o outgoing) error {
	if o.voidsView {
		b.frames, b.updates = slices.DeleteFunc(b.frames, func(o outgoing) bool { return o.update }), nil
	}
	if !o.update {
		b.frames, b.bytes = append(b.frames, o), b.bytes+len(o.payload)+frameOverhead
		return nil
	}
	if b.updates == nil {
		b.frames, b.updates = append(b.frames, outgoing{update: true}), new(merge.Updates)
	}
	var resp roomdv1.PlayResponse
	if err := proto.Unmarshal(o.frame(), &resp); err != nil {
		return err
	}
	return b.updates.Add(resp.GetUpdate())
}

// size does not count the merged view, which has its own limit.
func (b *backlog) size() int {
	if b.updates == nil {
		return b.bytes
	}
	return b.bytes + b.updates.Excess()
}

// pop takes the oldest frame. There must be one.
func (b *backlog) pop() (o outgoing, err error) {
	o, b.frames[0] = b.frames[0], outgoing{}
	if b.frames = b.frames[1:]; !o.update {
		b.bytes -= len(o.payload) + frameOverhead
		return o, nil
	}
	o.payload, err = proto.Marshal(b.updates.Sum())
	b.updates = nil
	return o, err
}
