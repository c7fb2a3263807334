package snapshot

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Registry keeps the ledger outside JetStream.
type Registry interface {
	// UpdateLedger reads the ledger, which is empty if there is none, and swaps it
	// if edit changes it. It also reports whether the cluster has any room.
	UpdateLedger(ctx context.Context, edit func(*clusterpb.Ledger)) (_ *clusterpb.Ledger, hasRooms bool, _ error)
}

// ledgerTimeout is short, since rooms must be stored while etcd is out.
const ledgerTimeout = 500 * time.Millisecond

// ledger is a process's copy of the cluster's. With no registry it stays empty.
type ledger struct {
	registry Registry

	calls   sync.Mutex // held through a call of the registry; it guards the next two
	askedAt time.Time
	unsaved []func(*clusterpb.Ledger)

	mu    sync.Mutex
	known ledgerState
}

// ledgerState is what a process knows of the store at one moment. Its Ledger is never changed.
type ledgerState struct {
	*clusterpb.Ledger // nil until it has been read
	hadRooms          bool
	// high is the highest sequence that this process has seen since the last loss.
	high uint64
}

func (l *ledger) state() ledgerState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.known
}

// saw takes a sequence that the stream has reached.
func (l *ledger) saw(seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known.high = max(l.known.high, seq)
}

func (l *ledger) setState(next *clusterpb.Ledger, hasRooms bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known.sameHistory(next) {
		l.known.high = 0
	}
	l.known.Ledger, l.known.hadRooms = next, hasRooms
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
	if err := l.call(ctx, func(*clusterpb.Ledger) {}); err != nil && l.state().Ledger == nil {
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
		known := l.state()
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
	known, timeout := l.state(), ledgerTimeout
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

// register makes a stream the cluster's if it has none yet, and returns the identity of the one that is.
func (l *ledger) register(ctx context.Context, identity string, last uint64) (ours string, err error) {
	if l.registry == nil {
		return identity, nil
	}
	if l.state().GetIdentity() == "" {
		err = l.update(ctx, func(stored *clusterpb.Ledger) {
			if stored.GetIdentity() == "" {
				stored.Identity, stored.Vacant = identity, last
			}
		})
	}
	return l.state().GetIdentity(), err
}

// Position returns the identity of the stream of logs, and its last sequence.
func (s *Store) Position(ctx context.Context) (name string, last uint64, err error) {
	if err := s.check(ctx); err != nil {
		return "", 0, err
	}
	stream, err := s.checked(ctx)
	if err != nil {
		return "", 0, err
	}
	return identity(stream.CachedInfo()), stream.CachedInfo().State.LastSeq, nil
}
