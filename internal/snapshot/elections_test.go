package snapshot

import (
	"context"
	"testing"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// electing gives up so many writes for a new leader, having stored them or not.
type electing struct {
	Medium
	elections int
	stores    bool
}

func (m *electing) Swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	if m.elections--; m.elections < 0 {
		return m.Medium.Swap(ctx, id, expected, data, rollup)
	}
	if m.stores {
		_, _ = m.Medium.Swap(ctx, id, expected, data, rollup)
	}
	return 0, errNewLeader
}

func TestOneElectionDoesNotFailAWrite(t *testing.T) {
	b := newBench(t)
	medium := &electing{Medium: b.store.medium}
	entry := new(clusterpb.Entry)
	w, err := NewLogs(medium).Claim(b.ctx, room, 1, func(last *clusterpb.Entry) (*clusterpb.Entry, error) {
		entry = last
		return last, nil
	})
	b.must(err)
	for _, test := range []struct {
		elections int
		stores    bool
		failures  int
	}{{1, false, 0}, {1, true, 0}, {3, false, 2}} {
		medium.elections, medium.stores = test.elections, test.stores
		failures, before := 0, w.seq
		if b.must(w.Write(b.ctx, entry, func() { failures++ })); failures != test.failures || w.seq != before+1 {
			t.Errorf("%+v: it failed %d times, and the log went from %d to %d", test, failures, before, w.seq)
		}
	}
}
