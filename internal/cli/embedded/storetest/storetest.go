// Package storetest gives a test a real etcd or NATS of its own, which is
// stopped and removed when the test ends.
package storetest

import (
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// Store is a test's etcd or NATS.
type Store struct {
	t     testing.TB
	store *embedded.Restartable
}

// Etcd starts an empty etcd.
func Etcd(t testing.TB) *Store {
	t.Helper()
	return start(t, embedded.RestartableEtcd)
}

// NATS starts an empty NATS with JetStream.
func NATS(t testing.TB) *Store {
	t.Helper()
	return start(t, embedded.RestartableNATS)
}

func start(t testing.TB, open func(string, *embedded.Guard) (*embedded.Restartable, error)) *Store {
	t.Helper()
	store, err := open(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(store.Stop)
	return &Store{t, store}
}

// Addr is the host:port that clients dial. It stays the same across a restart.
func (s *Store) Addr() string { return s.store.Addr() }

// Dir is the folder that holds its data.
func (s *Store) Dir() string { return s.store.Dir() }

// Stop begins an outage.
func (s *Store) Stop() { s.store.Stop() }

// Start ends an outage. The store has kept its data.
func (s *Store) Start() {
	s.t.Helper()
	if err := s.store.Start(); err != nil {
		s.t.Fatal(err)
	}
}
