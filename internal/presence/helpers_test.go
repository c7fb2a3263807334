package presence

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

const testTimeout = time.Minute

func TestMain(m *testing.M) {
	cluster.Parallel(16)
	m.Run()
}

// bench is an etcd, and one router's view of it.
type bench struct {
	*testing.T
	ctx    context.Context
	server *storetest.Store
	store  *Store
	cache  *Cache
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	b := &bench{T: t, ctx: ctx, server: storetest.Etcd(t)}
	b.store = b.connect(b.server.Addr())
	b.cache = b.follow(b.store, func(Change) {})
	return b
}

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) connect(addr string) *Store {
	b.Helper()
	store, err := Connect(b.ctx, []string{addr}, secure.Access{})
	b.must(err)
	b.Cleanup(store.Close)
	return store
}

// background runs until stop is called or the test ends.
func (b *bench) background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	var wg sync.WaitGroup
	wg.Go(func() { run(ctx) })
	stop = func() {
		cancel()
		wg.Wait()
	}
	b.Cleanup(stop)
	return stop
}

func (b *bench) follow(store *Store, changed func(Change)) *Cache {
	b.Helper()
	cache := store.NewCache(slog.New(slog.DiscardHandler), changed)
	b.background(cache.Run)
	b.until("the cache is filled", func() bool { return cache.Revision() > 0 })
	return cache
}

func (b *bench) until(what string, done func() bool) {
	b.Helper()
	for !done() {
		if !task.Sleep(b.ctx, 5*time.Millisecond) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (b *bench) reach(revision int64) {
	b.Helper()
	b.until("the cache catches up", func() bool { return b.cache.Revision() >= revision })
}

func record(spec *clusterpb.Spec) *clusterpb.RoomRecord {
	return &clusterpb.RoomRecord{Spec: spec, Phase: roomdv1.Phase_PHASE_STARTING}
}

func roster(actors ...string) *clusterpb.Roster {
	r := new(clusterpb.Roster)
	for _, actor := range actors {
		r.Seats = append(r.Seats, &roomdv1.Seat{Actor: actor})
	}
	return r
}

func (b *bench) create(spec *clusterpb.Spec, actors ...string) *Room {
	b.Helper()
	id, revision, err := b.store.Create(b.ctx, record(spec), roster(actors...), nil)
	b.must(err)
	b.reach(revision)
	return b.cache.Room(id)
}

// commit returns once the cache shows the writes that succeeded.
func (b *bench) commit(writes ...Write) (revision int64) {
	b.Helper()
	revision, err := b.store.Commit(b.ctx, writes)
	b.must(err)
	b.reach(revision)
	return revision
}

func assign(room *Room, incarnation string) Write {
	next := proto.CloneOf(room.Record)
	next.Host = &clusterpb.HostRef{Name: "host", Incarnation: incarnation}
	next.Epoch++
	return Write{Room: room, Record: next}
}

func closing(room *Room) Write {
	return Write{Room: room, Record: &clusterpb.RoomRecord{Spec: room.Record.GetSpec(), Phase: roomdv1.Phase_PHASE_CLOSED}}
}

func ids(rooms []*Room) []string {
	var ids []string
	for _, room := range rooms {
		ids = append(ids, room.ID())
	}
	return ids
}
