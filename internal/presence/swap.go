package presence

import (
	"cmp"
	"context"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// repeatAfter is the waits between the copies of a swap. They add up to less than callTimeout.
var repeatAfter = [...]time.Duration{200 * time.Millisecond, 200 * time.Millisecond, 300 * time.Millisecond, 500 * time.Millisecond}

// swap is txn for a compare-and-swap that a failover waits for. etcd never answers a write that
// went to a member or a leader that has died, so swap sends it again, and returns the first answer.
// That may be a refusal because an earlier copy was stored.
func (s *Store) swap(ctx context.Context, when []clientv3.Cmp, then []clientv3.Op) (*clientv3.TxnResponse, error) {
	type answer struct {
		resp *clientv3.TxnResponse
		err  error
	}
	var copies task.Group
	defer copies.Wait(ctx)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(repeatAfter)+1)
	for _, wait := range append(repeatAfter[:], task.Forever) {
		copies.Go(ctx, func() {
			resp, err := s.txn(ctx, when, then)
			answers <- answer{resp, err}
		})
		if first, ok := task.Receive(ctx, answers, wait); ok {
			return first.resp, first.err
		} else if ctx.Err() != nil {
			break
		}
	}
	return nil, cmp.Or(ctx.Err(), errNoAnswer)
}
