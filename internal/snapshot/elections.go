package snapshot

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// A request that reaches a stream between two leaders is never answered. NATS announces
// each new leader, so such a request is given up then, and need not wait for its time-out.
// An announcement that is lost, or that this user may not hear, costs only that wait.

const electedPrefix = "$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED."

var errNewLeader = errors.New("its stream has a new leader")

// terms holds, by stream, a context that ends when another leader is elected.
type terms struct {
	mu      sync.Mutex
	current map[string]term
}

type term struct {
	context.Context
	end context.CancelFunc
}

func (t *terms) follow(conn *nats.Conn) error {
	t.current = map[string]term{}
	_, err := conn.Subscribe(electedPrefix+"*", func(msg *nats.Msg) {
		t.mu.Lock()
		defer t.mu.Unlock()
		stream := strings.TrimPrefix(msg.Subject, electedPrefix)
		if over, ok := t.current[stream]; ok {
			delete(t.current, stream)
			over.end()
		}
	})
	return err
}

func (t *terms) of(stream string) term {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, ok := t.current[stream]
	if !ok {
		now.Context, now.end = context.WithCancel(context.Background())
		t.current[stream] = now
	}
	return now
}

// withinTerm makes a request to a stream, and gives it up if the stream elects a leader meanwhile.
func withinTerm[T any](ctx context.Context, s *Store, stream string, request func(context.Context) (T, error)) (T, error) {
	if s.conn.ConnectedClusterName() == "" {
		return request(ctx)
	}
	asking, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(s.terms.of(stream), giveUp)()
	answer, err := request(asking)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = errNewLeader
	}
	return answer, err
}
