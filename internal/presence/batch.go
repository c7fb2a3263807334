package presence

import (
	"context"
	"slices"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// batcher nests the transactions that wait into one, since etcd spends far more
// on a request than on what is in it. A transaction that finds none in flight goes at once.
type batcher struct {
	mu      sync.Mutex
	waiting []*nested
	busy    bool
}

type nested struct {
	ctx  context.Context
	op   clientv3.Op
	puts []string // keys that it may write; etcd refuses a key twice in a request
	size int

	done     task.Signal
	resp     *pb.TxnResponse
	revision int64
	err      error
}

// do returns the outcome of a transaction, and a revision that shows it.
func (b *batcher) do(ctx context.Context, s *Store, when []clientv3.Cmp, then, otherwise []clientv3.Op) (*pb.TxnResponse, int64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	n := &nested{ctx: ctx, op: clientv3.OpTxn(when, then, otherwise), done: task.NewSignal()}
	for _, op := range then {
		if op.IsPut() {
			n.puts, n.size = append(n.puts, string(op.KeyBytes())), n.size+len(op.ValueBytes())
		}
	}
	b.mu.Lock()
	if b.waiting = append(b.waiting, n); !b.busy {
		b.busy = true
		task.Go(ctx, func() { b.flush(context.WithoutCancel(ctx), s) })
	}
	b.mu.Unlock()
	if _, ok := task.Receive(ctx, n.done, 2*callTimeout); !ok {
		return nil, 0, errNoAnswer
	}
	return n.resp, n.revision, n.err
}

func (b *batcher) flush(ctx context.Context, s *Store) {
	for batch := b.take(); len(batch) > 0; batch = b.take() {
		ops := make([]clientv3.Op, len(batch))
		for i, n := range batch {
			ops[i] = n.op
		}
		resp, err := s.txn(ctx, nil, ops)
		for i, n := range batch {
			if n.err = err; err == nil {
				n.resp, n.revision = resp.Responses[i].GetResponseTxn(), resp.Header.Revision
			}
			n.done.Raise()
		}
	}
}

// take leaves for a later batch whatever does not fit, and drops what nobody waits for.
func (b *batcher) take() (batch []*nested) {
	b.mu.Lock()
	defer b.mu.Unlock()
	written, size := map[string]bool{}, 0
	b.waiting = slices.DeleteFunc(b.waiting, func(n *nested) bool {
		if n.ctx.Err() != nil {
			return true
		}
		if len(batch) == batchWrites || size >= batchBytes || slices.ContainsFunc(n.puts, func(key string) bool { return written[key] }) {
			return false
		}
		for _, key := range n.puts {
			written[key] = true
		}
		batch, size = append(batch, n), size+n.size
		return true
	})
	b.busy = len(batch) > 0
	return batch
}
