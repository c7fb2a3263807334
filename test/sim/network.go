package sim

import (
	"context"
	"errors"
	"hash"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// network carries messages between machines, which have the names of their processes.
type network struct {
	*scheduler
	routes map[[2]string]*route
	// trace hashes every message, so that two runs can be compared.
	trace hash.Hash64
}

// route is one direction between two machines.
type route struct {
	cutUntil, slowUntil time.Duration
	delay               time.Duration // the most, while it is slow
	// recutUntil is how long the next stored write cuts it for.
	recutUntil time.Duration
}

func (n *network) route(from, to string) *route {
	r := n.routes[[2]string{from, to}]
	if r == nil {
		r = new(route)
		n.routes[[2]string{from, to}] = r
	}
	return r
}

// arrival is when a message that is sent now will arrive. A cut holds it back, as TCP does.
func (n *network) arrival(r *route, message []byte) time.Duration {
	at := max(n.now, r.cutUntil) + time.Duration(1+n.random.IntN(3))*time.Millisecond
	if n.now < r.slowUntil {
		at += time.Duration(n.random.Int64N(int64(r.delay)))
	}
	_, _ = n.trace.Write(append(message[:len(message):len(message)], byte(at/time.Millisecond)))
	return at
}

// call asks a store, and waits for its answer until ctx ends. A request that
// meets a cut is lost, or else is served after it, however long its caller has been gone.
func (n *network) call(ctx context.Context, from *process, store string, request []byte, serve func(abandoned bool)) error {
	if from.dead {
		panic(killed{})
	}
	answered, timeout, out := false, task.Forever, n.route(from.name, store)
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	if ctx.Err() == nil && (n.now >= out.cutUntil || n.random.IntN(2) == 0) {
		n.at(n.arrival(out, request), nil, func() {
			serve(from.dead || ctx.Err() != nil)
			n.at(n.arrival(n.route(store, from.name), nil), from, func() { answered = true })
		})
	}
	if from.Await(func() bool { return answered || ctx.Err() != nil }, timeout); !answered {
		return errors.Join(ctx.Err(), context.DeadlineExceeded)
	}
	return nil
}

var errReset = errors.New("the connection was reset")

// socket is one end of a connection. It implements the streams of links and of play.
type socket[In, Out proto.Message] struct {
	*end
	ctx context.Context
}

type end struct {
	*network
	owner  *process
	peer   *end
	out    *route
	inbox  [][]byte
	err    error         // given once the inbox is empty
	lastAt time.Duration // when its last message arrives
}

// connect joins two processes. Whatever either sends arrives in order.
func (n *network) connect(a, b *process) (*end, *end) {
	near := &end{network: n, owner: a, out: n.route(a.name, b.name)}
	near.peer = &end{network: n, owner: b, out: n.route(b.name, a.name), peer: near}
	return near, near.peer
}

// post runs something at the other end, after all that was sent before.
func (e *end) post(message []byte, arrive func()) {
	e.lastAt = max(e.lastAt, e.arrival(e.out, message))
	e.at(e.lastAt, e.peer.owner, arrive)
}

// close ends the connection, and gives the other end the cause.
func (e *end) close(cause error) {
	if e.err == nil {
		e.err, e.inbox = io.ErrClosedPipe, nil
		e.post(nil, func() {
			if e.peer.err == nil {
				e.peer.err = cause
			}
		})
	}
}

func (s socket[In, Out]) Send(m Out) error {
	if s.err != nil {
		return s.err
	}
	message, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	s.post(message, func() {
		if s.peer.err == nil {
			s.peer.inbox = append(s.peer.inbox, message)
		}
	})
	return err
}

func (s socket[In, Out]) Recv() (m In, err error) {
	message, err := s.read(task.Forever)
	if err != nil {
		return m, err
	}
	m = m.ProtoReflect().New().Interface().(In)
	return m, proto.Unmarshal(message, m)
}

var errReadTimeout = errors.New("nothing came")

func (s socket[In, Out]) read(timeout time.Duration) (message []byte, err error) {
	s.owner.Await(func() bool { return len(s.inbox) > 0 || s.err != nil || s.ctx.Err() != nil }, timeout)
	switch {
	case s.ctx.Err() != nil:
		return nil, s.ctx.Err()
	case len(s.inbox) > 0:
		message, s.inbox = s.inbox[0], s.inbox[1:]
		return message, nil
	case s.err != nil:
		return nil, s.err
	}
	return nil, errReadTimeout
}

func (s socket[In, Out]) Close() { s.close(errReset) }
