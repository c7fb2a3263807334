package snapshot

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server" //nolint:depguard // internal/cli/embedded starts only a NATS that is set up rightly

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/test/cluster"
)

// slowMedium holds one large log under every id, and notes the most bytes that it had in flight.
type slowMedium struct {
	Medium
	log []byte

	mu                sync.Mutex
	reading, writing  int
	mostRead, mostPut int
}

func (m *slowMedium) carry(now, most *int, bytes int) {
	m.mu.Lock()
	*now += bytes
	*most = max(*most, *now)
	m.mu.Unlock()
	time.Sleep(time.Second)
	m.mu.Lock()
	*now -= bytes
	m.mu.Unlock()
}

func (*slowMedium) Streams() logstream.Number { return 1 }

func (m *slowMedium) Last(context.Context, string) (uint64, []byte, error) {
	m.carry(&m.reading, &m.mostRead, len(m.log))
	return 1, m.log, nil
}

func (m *slowMedium) Swap(ctx context.Context, _ string, _ uint64, data []byte, _ bool) (uint64, error) {
	m.carry(&m.writing, &m.mostPut, len(data))
	return 2, ctx.Err()
}

func TestLargeRoomsShareABudgetAndHoldUpNoSmallWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := &clusterpb.Entry{Snapshot: make([]byte, 3<<20)}
		medium := &slowMedium{log: cluster.Must(encode(stamp{}, large))(t)}
		logs := NewLogs(medium)
		var work sync.WaitGroup
		for range 20 {
			work.Go(func() {
				if _, err := logs.Read(t.Context(), room); err != nil {
					t.Error(err)
				}
			})
			work.Go(func() {
				if err := logs.Create(t.Context(), large); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		began := time.Now()
		if err := logs.Create(t.Context(), entry("small")); err != nil || time.Since(began) > time.Second {
			t.Errorf("a small write gave %v after %s", err, time.Since(began))
		}
		work.Wait()
		if medium.mostRead > readBytes || medium.mostPut > largeWriteBytes+smallWriteBytes {
			t.Errorf("%d bytes of reads and %d of writes were in flight", medium.mostRead, medium.mostPut)
		}
	})
}

func TestAWaiterThatGivesUpTakesNothingWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget{free: 10}
		cluster.Check(t, b.take(t.Context(), 6))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { _ = b.take(ctx, 10) }()
		synctest.Wait()
		cluster.Check(t, b.take(t.Context(), 4))
		if b.give(10); b.free != 10 || ctx.Err() == nil {
			t.Errorf("%d bytes are free, and the first in line has %v", b.free, ctx.Err())
		}
	})
}

func TestAStoreAtItsLimitReportsDiskFullAndRecovers(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	addr := startServer(t, &server.Options{JetStreamMaxStore: 2 << 20}).Addr().String()
	b := &bench{T: t, ctx: ctx, store: cluster.Must(Open(ctx, Options{Addrs: []string{addr}, EventBytes: 1 << 20}))(t)}
	t.Cleanup(b.store.Close)
	b.watch(b.store)
	b.create(room)
	w := b.claim(b.store, 1)
	var err error
	for i := 0; err == nil; i++ {
		err = b.store.Create(ctx, &clusterpb.Entry{Spec: &clusterpb.Spec{Id: fmt.Sprint("large", i)}, Snapshot: make([]byte, 900<<10)})
	}
	written := make(chan error, 1)
	go func() { written <- b.write(w, string(make([]byte, 900<<10))) }()
	b.awaitProblem(b.store, DiskFull, "disk full")
	b.must(b.store.Remove(ctx, "large0"))
	b.must(b.store.Remove(ctx, "large1"))
	b.must(<-written)
	b.until("the store is healthy", b.store.Healthy)
}
