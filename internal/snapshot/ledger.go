package snapshot

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Registry keeps the ledger outside JetStream.
type Registry interface {
	// UpdateLedger reads the ledger, which is empty if there is none, and swaps it
	// if edit changes it. It also reports whether the cluster has any room.
	UpdateLedger(ctx context.Context, edit func(*clusterpb.Ledger)) (_ *clusterpb.Ledger, hasRooms bool, _ error)
	// OneStreamOnly names the running routers and hosts that know only the first stream.
	OneStreamOnly(ctx context.Context) ([]string, error)
}

// ledgerTimeout is short, since rooms must be stored while etcd is out.
const ledgerTimeout = 500 * time.Millisecond

// ledger is a process's copy of the cluster's. With no registry it stays empty.
type ledger struct {
	registry Registry

	calls   sync.Mutex // held through a call of the registry; it guards the next two
	askedAt time.Time
	unsaved []func(*clusterpb.Ledger)

	mu       sync.Mutex
	known    *clusterpb.Ledger // nil until it has been read, and never changed
	hadRooms bool
	streams  logstream.Number
	high     [logstream.Max + 1]uint64 // by stream
}

// Page returns what a ledger holds of one stream, or nil.
func Page(ledger *clusterpb.Ledger, n logstream.Number) *clusterpb.Ledger {
	switch later := ledger.GetLater(); {
	case n == logstream.First:
		return ledger
	case int(n-logstream.First) <= len(later):
		return later[n-logstream.First-1]
	}
	return nil
}

// Pages is how many streams a ledger stands for.
func Pages(ledger *clusterpb.Ledger) logstream.Number {
	return min(logstream.First+logstream.Number(len(ledger.GetLater())), logstream.Max)
}

// onPage makes an edit of one stream's page into one of the ledger.
func onPage(n logstream.Number, edit func(*clusterpb.Ledger)) func(*clusterpb.Ledger) {
	return func(ledger *clusterpb.Ledger) {
		if page := Page(ledger, n); page != nil {
			edit(page)
		}
	}
}

// ledgerState is what a process knows of one stream at one moment.
type ledgerState struct {
	*clusterpb.Ledger // the stream's page, or nil
	hadRooms          bool
	// high is the highest sequence that this process has seen since the last loss.
	high uint64
}

func (l *ledger) state(n logstream.Number) ledgerState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return ledgerState{Page(l.known, n), l.hadRooms, l.high[n]}
}

// whole is the state of the first stream, whose page is the whole ledger.
func (l *ledger) whole() ledgerState { return l.state(logstream.First) }

func (l *ledger) count() logstream.Number {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.streams, logstream.First)
}

// found takes a stream that the cluster has.
func (l *ledger) found(n logstream.Number) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.streams = max(l.streams, n)
}

// saw takes a sequence that a stream has reached.
func (l *ledger) saw(n logstream.Number, seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.high[n] = max(l.high[n], seq)
}

func (l *ledger) setState(next *clusterpb.Ledger, hasRooms bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for n := range logstream.UpTo(Pages(next)) {
		if was := (ledgerState{Ledger: Page(l.known, n)}); !was.sameHistory(Page(next, n)) {
			l.high[n] = 0
		}
	}
	l.known, l.hadRooms, l.streams = next, hasRooms, Pages(next)
}

// sameHistory reports whether sequences still mean what they did.
func (m ledgerState) sameHistory(now *clusterpb.Ledger) bool {
	return m.GetIdentity() == now.GetIdentity() && m.GetLosses() == now.GetLosses()
}

// refresh reads the ledger, unless that was tried after the given time. It
// fails only if the ledger has never been read.
func (l *ledger) refresh(ctx context.Context, since time.Time) error {
	l.calls.Lock()
	defer l.calls.Unlock()
	if l.askedAt.After(since) {
		return nil
	}
	if err := l.call(ctx, func(*clusterpb.Ledger) {}); err != nil && l.whole().Ledger == nil {
		return err
	}
	return nil
}

func (l *ledger) update(ctx context.Context, edit func(*clusterpb.Ledger)) error {
	l.calls.Lock()
	defer l.calls.Unlock()
	return l.call(ctx, edit)
}

// updateOrDefer is update, but if etcd is out it applies the edit locally and saves it when etcd is back.
func (l *ledger) updateOrDefer(ctx context.Context, edit func(*clusterpb.Ledger)) {
	l.calls.Lock()
	defer l.calls.Unlock()
	if l.call(ctx, edit) != nil {
		known := l.whole()
		next := proto.CloneOf(known.Ledger)
		if edit(next); !proto.Equal(next, known.Ledger) {
			l.unsaved = append(l.unsaved, edit)
			l.setState(next, known.hadRooms)
		}
	}
}

func (l *ledger) call(ctx context.Context, edit func(*clusterpb.Ledger)) error {
	if l.registry == nil {
		return nil
	}
	known, timeout := l.whole(), ledgerTimeout
	if known.GetIdentity() == "" {
		timeout = attemptTimeout
	}
	l.askedAt = time.Now()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	next, hasRooms, err := l.registry.UpdateLedger(ctx, func(stored *clusterpb.Ledger) {
		if stored.GetIdentity() == "" && known.Ledger != nil {
			proto.Merge(stored, known.Ledger) // etcd has lost it
		}
		for n := Pages(stored) + 1; n <= Pages(known.Ledger); n++ { // etcd is from before a raise
			stored.Later = append(stored.Later, proto.CloneOf(Page(known.Ledger, n)))
		}
		for _, earlier := range l.unsaved {
			earlier(stored)
		}
		edit(stored)
	})
	if err != nil {
		return fmt.Errorf("ask etcd which NATS is this cluster's: %w", err)
	}
	l.unsaved = nil
	l.setState(next, hasRooms)
	return nil
}

// register makes a stream the cluster's first if it has none yet, and returns the identity of the one that has its number.
func (l *ledger) register(ctx context.Context, n logstream.Number, identity string, last uint64) (ours string, err error) {
	if l.registry == nil {
		return identity, nil
	}
	if n == logstream.First && l.whole().GetIdentity() == "" {
		err = l.update(ctx, func(stored *clusterpb.Ledger) {
			if stored.GetIdentity() == "" {
				stored.Identity, stored.Vacant = identity, last
			}
		})
	}
	return l.state(n).GetIdentity(), err
}

// extend adds the streams that follow so many, except those that another process has added meanwhile.
func (l *ledger) extend(ctx context.Context, after logstream.Number, added []*jetstream.StreamInfo) error {
	if l.registry == nil {
		l.found(after + logstream.Number(len(added)))
	}
	return l.update(ctx, func(stored *clusterpb.Ledger) {
		for i, info := range added {
			if Pages(stored) == after+logstream.Number(i) {
				stored.Later = append(stored.Later, &clusterpb.Ledger{Identity: identity(info), Vacant: info.State.LastSeq})
			}
		}
	})
}
