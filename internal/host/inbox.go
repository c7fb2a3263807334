package host

import (
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// inbox is how others reach a runner. It is bounded by the routers' limit on each
// connection's rate, and by hangAfter: it is emptied before every turn.
type inbox struct {
	mu     sync.Mutex
	items  []inboxItem
	closed bool
	wake   task.Signal
	// An idle runner has no goroutine, since a stack is half of an idle room's memory.
	idle      bool
	stopTimer func()
}

// inboxItem is an input or a frame from a connection, or else a function to run on the room.
type inboxItem struct {
	conn  rooms.Conn
	input link.Input
	frame *clusterpb.ConnFrame
	do    func(*rooms.Room, time.Time)
}

func (r *runner) post(conn rooms.Conn, frame *clusterpb.ConnFrame) {
	r.send(inboxItem{conn: conn, frame: frame}, true)
}

// postInput leaves a ticking room asleep until its next tick.
func (r *runner) postInput(conn rooms.Conn, in link.Input) {
	r.send(inboxItem{conn: conn, input: in}, !r.ticks)
}

func (r *runner) do(f func(*rooms.Room, time.Time)) { r.send(inboxItem{do: f}, true) }

// wakeAt is how many items wake a room that is not ticking as it should, such as a paused one.
const wakeAt = 1024

func (r *runner) send(m inboxItem, wake bool) {
	in := &r.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed {
		return
	}
	if in.items = append(in.items, m); !wake && len(in.items) < wakeAt {
		return
	}
	if !in.idle {
		in.wake.Raise()
		return
	}
	in.idle = false
	in.stopTimer()
	r.agent.running.Go(r.ctx, r.run)
}

func (r *runner) wake() { r.send(inboxItem{}, true) }

// drop stops the room with no further write to its log or frame to its players.
func (r *runner) drop() {
	r.cancel()
	r.wake()
}

// goIdle reports whether the runner's goroutine may end.
// If so, a new one starts when an item arrives or after d.
func (r *runner) goIdle(d time.Duration) bool {
	in := &r.inbox
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.items) == 0 && r.ctx.Err() == nil {
		in.items, in.idle, in.stopTimer = nil, true, task.After(r.ctx, d, r.wake)
	}
	return in.idle
}

func (in *inbox) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.items, in.closed = nil, true
}

// readInbox empties the inbox, leaving spare in its place, and returns the next spare.
func (r *runner) readInbox(spare []inboxItem) []inboxItem {
	r.inbox.mu.Lock()
	batch := r.inbox.items
	r.inbox.items = spare
	r.inbox.mu.Unlock()
	now := time.Now()
	for _, m := range batch {
		switch frame := m.frame.GetFrame().(type) {
		case nil:
			if in := m.input; in.Seq != 0 {
				r.room.Input(m.conn, &roomdv1.Input{Seq: in.Seq, Name: in.Name, Body: in.Body, SeenTick: in.Seen})
			}
		case *clusterpb.ConnFrame_Command:
			r.room.Command(m.conn, frame.Command)
		case *clusterpb.ConnFrame_Attach:
			r.room.Attach(now, m.conn, frame.Attach)
		case *clusterpb.ConnFrame_AttachAsk:
			r.room.Attach(now, m.conn, frame.AttachAsk)
		case *clusterpb.ConnFrame_Leave:
			r.room.Leave(m.conn)
		case *clusterpb.ConnFrame_Detach:
			switch {
			case frame.Detach.GetGone():
				r.room.Goodbye(now, m.conn)
			case frame.Detach.GetHandedOver():
				r.room.HandOver(now, m.conn)
			default:
				r.room.Detach(now, m.conn)
			}
		case *clusterpb.ConnFrame_Bind:
			r.room.Bind(now, m.conn, frame.Bind)
		}
		if m.do != nil {
			m.do(r.room, now)
		}
	}
	clear(batch)
	return batch[:0]
}
