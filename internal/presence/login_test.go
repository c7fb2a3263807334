package presence

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

var guarded = secure.Access{Login: secure.NewLogin("roomd:one"), LoginRequired: true}

const rootPassword = "two"

func (b *bench) requireLogin(addr string) bool {
	b.Helper()
	changed, err := RequireLogin(b.ctx, []string{addr}, guarded, rootPassword)
	b.must(err)
	return changed
}

func (b *bench) connectAs(addr string, access secure.Access) *Store {
	b.Helper()
	store, err := Connect(b.ctx, []string{addr}, access)
	b.must(err)
	b.Cleanup(store.Close)
	return store
}

// renews waits for two renewals in a row of one lease.
func (b *bench) renews(session *RouterSession) {
	b.Helper()
	var id int64
	var since time.Time
	b.until("a lease is renewed", func() bool {
		if now := session.id.Load(); now != id || now == 0 {
			id, since = now, time.Now()
			return false
		}
		return session.renewed.Load().Sub(since) > renewEvery
	})
}

func TestAnEtcdThatAsksForNoLoginIsRefusedUntilItDoes(t *testing.T) {
	b := newBench(t)
	addr := b.server.Addr()
	b.until("the refusal names its cause", func() bool {
		ctx, cancel := context.WithTimeout(b.ctx, time.Second)
		defer cancel()
		_, err := Connect(ctx, []string{addr}, guarded)
		if err == nil {
			t.Fatal("an open etcd was accepted")
		}
		return errors.Is(err, errNoLoginAsked)
	})
	early := b.connectAs(addr, secure.Access{Login: guarded.Login})

	if !b.requireLogin(addr) || b.requireLogin(addr) {
		t.Error("only the first call should change etcd")
	}
	for _, store := range []*Store{early, b.connectAs(addr, guarded)} {
		_, err := store.etcd.Get(b.ctx, supervisorKey)
		b.must(err)
		if _, err := store.etcd.Put(b.ctx, "/other", ""); !errors.Is(err, rpctypes.ErrPermissionDenied) {
			t.Errorf("a write beyond roomd's keys: %v", err)
		}
	}
	if _, err := Connect(b.ctx, []string{addr}, secure.Access{}); !errors.Is(err, rpctypes.ErrUserEmpty) {
		t.Errorf("with no login: %v", err)
	}
	wrong := secure.Access{Login: secure.NewLogin("roomd:three")}
	if _, err := RequireLogin(b.ctx, []string{addr}, wrong, rootPassword); err == nil || !strings.Contains(err.Error(), "authentication failed") {
		t.Errorf("with another password: %v", err)
	}
}

// etcd forgets its tokens when it starts, and one that was
// restored has not reached the raft index that they hold.
func TestALoginIsMadeAgainWhenEtcdRestartsOrIsReplaced(t *testing.T) {
	b := newBench(t)
	start := func(dir, addr string) *embedded.Etcd {
		etcd, err := embedded.StartEtcd(dir, addr)
		b.must(err)
		b.Cleanup(etcd.Close)
		return etcd
	}
	first, second := t.TempDir(), t.TempDir()
	spare := start(second, "")
	b.requireLogin(spare.Addr())
	spare.Close()
	addr, err := embedded.FreeAddr("127.0.0.1")
	b.must(err)
	etcd := start(first, addr)
	b.requireLogin(addr)

	// Only its renewals can show this one that its token is no good.
	session := b.connectAs(addr, guarded).NewRouterSession("router", nil)
	b.background(session.Run)
	b.store = b.connectAs(addr, guarded)
	b.cache = b.follow(b.store, func(Change) {})
	for range 100 {
		_, err := b.store.etcd.Delete(b.ctx, supervisorKey)
		b.must(err)
	}
	b.renews(session)

	etcd.Close()
	etcd = start(first, addr)
	b.renews(session)
	b.create(&clusterpb.Spec{Id: "after-the-restart"})

	etcd.Close()
	start(second, addr)
	b.renews(session)
}
