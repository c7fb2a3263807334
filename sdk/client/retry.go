package client

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// The pause between tries doubles from firstPause to longestPause, less a random part.
const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
)

// retrier takes one call, or one session, from router to router.
type retrier struct {
	client   *Client
	failures int    // since the last progress
	refused  string // a token that a router refused as expired
	last     *Error // the failure most worth reporting
	answered bool   // whether last came from a router, not from the transport
	wrong    int    // addresses in a row that were not a router's gRPC port
	worked   bool   // a stream has worked, so a wrong address is a proxy's temporary fault
	// successor is the router that overtook the last try's, if one did.
	successor *router
}

// run tries until try succeeds, fails for good, or ctx ends.
func (r *retrier) run(ctx context.Context, try func(context.Context, *conn) error, failed func(*Error)) error {
	c := r.client
	at := c.current.Load()
	for {
		router := c.routers[at]
		cause, answered := r.once(ctx, router, try)
		r.checkAddress(cause, answered)
		switch {
		case cause == nil:
			return nil
		case ended(ctx):
			return gaveUp(ctx, r.last)
		case !cause.Retryable:
			return cause
		}
		// One dead address in the list must not hide the live routers' errors.
		if answered || !r.answered {
			r.last, r.answered = cause, answered
		}
		if failed != nil {
			failed(r.last)
		}
		next := (at + 1) % int64(len(c.routers))
		if r.successor != nil {
			next, r.successor = int64(r.successor.index), nil
		}
		c.current.CompareAndSwap(at, next)
		at = next
		r.failures++
		if !task.Sleep(ctx, r.pause()) {
			return gaveUp(ctx, r.last)
		}
	}
}

// checkAddress makes a wrong address retryable, until every address has proved wrong.
func (r *retrier) checkAddress(cause *Error, answered bool) {
	if cause == nil || answered || !cause.Is(ErrWrongAddress) {
		r.wrong = 0
		return
	}
	r.wrong++
	cause.Retryable = r.worked || r.wrong < len(r.client.routers)
}

func (r *retrier) once(ctx context.Context, router *router, try func(context.Context, *conn) error) (cause *Error, answered bool) {
	token, cause := r.client.tokens.get(ctx, r.refused)
	if cause != nil {
		return cause, true
	}
	conn, cause := router.connect()
	if cause != nil {
		return cause, false
	}
	// This replaces the caller's metadata, which may hold another client's token.
	err := try(metadata.NewOutgoingContext(ctx, metadata.Pairs("authorization", "Bearer "+token)), conn)
	if err == nil {
		return nil, true
	}
	cause, r.successor = router.explain(conn, err), conn.successor.Load()
	if errors.Is(cause, ErrTokenExpired) && r.client.tokens.source != nil && r.refused == "" {
		r.refused = token
		return &Error{Code: cause.Code, Message: cause.Message, Retryable: true}, true
	}
	if hasDetail(err) {
		r.refused = ""
		return cause, true
	}
	return cause, false
}

// progressed forgets earlier failures, now that a stream works. Only lasting
// progress starts the back-off afresh; any other shortens it.
func (r *retrier) progressed(lasting bool) {
	r.refused, r.last, r.answered, r.worked = "", nil, false, true
	r.failures = min(r.failures, 1)
	if lasting {
		r.failures = 0
	}
}

func (r *retrier) pause() time.Duration {
	if r.failures == 1 {
		return 0
	}
	return task.Backoff{First: firstPause, Max: longestPause}.Jittered(r.failures - 2)
}

// call makes a call that is safe to repeat, probing each router while it waits.
func (r *retrier) call(ctx context.Context, try func(context.Context, *conn) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	life := r.client.life
	defer context.AfterFunc(life, func() { cancel(context.Cause(life)) })()
	return r.run(ctx, func(ctx context.Context, conn *conn) error {
		return conn.probing(ctx, func(ctx context.Context) error { return try(ctx, conn) })
	}, nil)
}

// ended reports whether ctx is over. A router can report a deadline an instant
// before the context notices it.
func ended(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done()
	}
	return ctx.Err() != nil
}
