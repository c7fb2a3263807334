package snapshot

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestMain(m *testing.M) {
	cluster.Parallel(16)
	m.Run()
}

const (
	room        = "room"
	streamName  = "ROOMD_ROOMS"
	testTimeout = 30 * time.Second
)

// bench is a NATS that holds the log of one new room.
type bench struct {
	*testing.T
	ctx    context.Context
	server *storetest.Store
	store  *Store
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	b := &bench{T: t, ctx: ctx, server: storetest.NATS(t)}
	b.store = b.connect(b.server.Addr())
	b.create(room)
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
	store, err := Connect(b.ctx, []string{addr}, secure.Access{}, 1)
	b.must(err)
	b.Cleanup(store.Close)
	return store
}

// open is another process's start, on the same NATS.
func (b *bench) open(options Options) *Store {
	b.Helper()
	options.Addrs = []string{b.server.Addr()}
	store, err := Open(b.ctx, options)
	b.must(err)
	b.Cleanup(store.Close)
	return store
}

// behindProxy is another host's connection, whose network can fail.
func (b *bench) behindProxy() (*Store, *cluster.Proxy) {
	b.Helper()
	proxy, err := cluster.StartProxy(b.server.Addr())
	b.must(err)
	b.Cleanup(proxy.Close)
	return b.connect(proxy.Addr()), proxy
}

func entry(state string) *clusterpb.Entry {
	return &clusterpb.Entry{Kind: clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, Snapshot: []byte(state)}
}

func (b *bench) create(id string) {
	b.Helper()
	b.must(b.store.Create(b.ctx, &clusterpb.Entry{Kind: clusterpb.EntryKind_ENTRY_KIND_CREATED, Spec: &clusterpb.Spec{Id: id}, Snapshot: []byte("new")}))
}

// carryOn claims a log with the state that it holds.
func carryOn(last *clusterpb.Entry) (*clusterpb.Entry, error) {
	return entry(string(last.GetSnapshot())), nil
}

func (b *bench) claim(store *Store, epoch uint32) *Writer {
	b.Helper()
	w, err := store.Claim(b.ctx, room, epoch, carryOn)
	b.must(err)
	return w
}

func (b *bench) write(w *Writer, state string) error { return w.Write(b.ctx, entry(state), func() {}) }

func (b *bench) holds(epoch uint32, state string) {
	b.Helper()
	head, err := b.store.Read(b.ctx, room)
	b.must(err)
	if got := string(head.Entry.GetSnapshot()); head.Epoch != epoch || got != state {
		b.Fatalf("the log holds %.40q at epoch %d, want %.40q at epoch %d", got, head.Epoch, state, epoch)
	}
}

func (b *bench) fencedAt(err error, epoch uint32) {
	b.Helper()
	if fenced, ok := errors.AsType[*FencedError](err); !ok || fenced.Epoch != epoch {
		b.Fatalf("got %v, want to be fenced at epoch %d", err, epoch)
	}
}

func (b *bench) state() jetstream.StreamState {
	b.Helper()
	stream, err := b.store.js.Stream(b.ctx, streamName)
	b.must(err)
	return stream.CachedInfo().State
}

// plant puts any bytes at the end of the room's log.
func (b *bench) plant(data []byte) {
	b.Helper()
	_, err := b.store.js.PublishMsg(b.ctx, &nats.Msg{Subject: logstream.Subject(room), Data: data})
	b.must(err)
}

func (b *bench) until(what string, done func() bool) {
	b.Helper()
	for !done() {
		if !task.Sleep(b.ctx, 5*time.Millisecond) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}
