package presence

import (
	"context"
	"errors"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// runningHost is an incarnation of the host named "host".
type runningHost struct {
	*HostSession
	stop  func()
	ended chan error
}

func (b *bench) startHost(incarnation string, types ...*roomdv1.RoomType) runningHost {
	b.Helper()
	record := &clusterpb.HostRecord{Ref: &clusterpb.HostRef{Name: "host", Incarnation: incarnation}}
	h := runningHost{HostSession: b.store.NewHostSession(record, types), ended: make(chan error, 1)}
	h.stop = b.background(func(ctx context.Context) { h.ended <- h.Run(ctx) })
	b.until("the host is listed", func() bool {
		return h.Leased() && b.host().Leased && b.host().Record.GetRef().GetIncarnation() == incarnation
	})
	return h
}

func (b *bench) host() Host {
	if hosts := b.cache.Hosts(); len(hosts) > 0 {
		return hosts[0]
	}
	return Host{}
}

func (b *bench) startRouter(name string) (router *RouterSession, stop func()) {
	b.Helper()
	router = b.store.NewRouterSession(name, b.cache)
	stop = b.background(router.Run)
	b.until("the router holds its lease", router.Connected)
	return router, stop
}

func (b *bench) untilElected(router *RouterSession) {
	b.Helper()
	b.until(router.name+" is elected", func() bool { return router.Elected(b.ctx) })
}

func TestAHostThatLosesItsLeaseRegistersAgain(t *testing.T) {
	b := newBench(t)
	h := b.startHost("one")
	before := b.host().Revision
	_, err := b.store.etcd.Revoke(b.ctx, clientv3.LeaseID(h.id.Load()))
	b.must(err)
	b.until("it holds a new lease", func() bool { return b.host().Revision > before && b.host().Leased && h.Leased() })
}

func TestALaterHostTakesTheNameAndNoneOfTheLoadOrTheDrain(t *testing.T) {
	b := newBench(t)
	old := b.startHost("one")
	_, err := b.store.SetDrain(b.ctx, "host", clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING, &clusterpb.DrainRecord{Incarnation: "one"})
	b.must(err)
	b.commit(assign(b.create(&clusterpb.Spec{Id: "a", Type: &roomdv1.RoomType{TickRate: 30}}), "one"))
	if host := b.host(); host.Rooms != 1 || host.Ticks != 30 || host.Drain == nil || !old.Failing(b.ctx) {
		t.Fatalf("the first incarnation is %+v", host)
	}

	next := b.startHost("two")
	if err := <-old.ended; !errors.Is(err, ErrNameTaken) {
		t.Fatalf("the displaced host ended with %v", err)
	}
	host := b.host()
	if host.Record.GetRef().GetIncarnation() != "two" || !host.Leased || host.Rooms != 0 || host.Drain != nil || next.Failing(b.ctx) {
		t.Fatalf("the second incarnation is %+v", host)
	}
}

func TestAHostIsRemovedOnlyWithNoLeaseAndNoSuccessor(t *testing.T) {
	b := newBench(t)
	remove := func(host Host, left int) {
		t.Helper()
		b.must(b.store.RemoveHost(b.ctx, host))
		if hosts := b.follow(b.store, func(Change) {}).Hosts(); len(hosts) != left {
			t.Fatalf("%d hosts are left, want %d", len(hosts), left)
		}
	}
	one := b.startHost("one")
	first := b.host()
	remove(first, 1)
	one.stop()
	b.startHost("two").stop()
	b.until("its lease is gone", func() bool { return !b.host().Leased })
	remove(first, 1)
	remove(b.host(), 0)
}

func TestOneRouterIsElectedAndAnotherFollowsIt(t *testing.T) {
	b := newBench(t)
	first, stop := b.startRouter("first")
	second, _ := b.startRouter("second")
	b.untilElected(first)
	if second.Elected(b.ctx) || !first.Elected(b.ctx) {
		t.Fatal("the post did not stay with its holder")
	}
	stop()
	b.untilElected(second)
	if first.Elected(b.ctx) {
		t.Fatal("a stopped router is elected")
	}
}

func TestARestartedRouterDisplacesItsPredecessorWhichCannotAnswerBack(t *testing.T) {
	b := newBench(t)
	old, _ := b.startRouter("router")
	b.untilElected(old)
	if !old.Elected(b.ctx) {
		t.Fatal("the post did not stay with its holder")
	}
	restarted, _ := b.startRouter("router")
	b.untilElected(restarted)
	if old.Elected(b.ctx) {
		t.Fatal("the predecessor took the post back")
	}
}

func TestARoomIsAwaitedOnlyWhileItsRouterLivesAndRecordsIt(t *testing.T) {
	b := newBench(t)
	router, stop := b.startRouter("router")
	b.must(router.Await(b.ctx, []string{"a", "b"}))
	b.until("both rooms are awaited", func() bool { return b.cache.Awaited("a") && b.cache.Awaited("b") })
	b.must(router.Await(b.ctx, []string{"b"}))
	b.until("only one is", func() bool { return !b.cache.Awaited("a") && b.cache.Awaited("b") })
	stop()
	b.until("none is", func() bool { return !b.cache.Awaited("b") })
}
