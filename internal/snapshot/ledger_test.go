package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/test/cluster"
)

// known is a bench whose processes keep a ledger in etcd.
type known struct {
	*bench
	etcd     *storetest.Store
	registry *presence.Store
}

func newKnown(t *testing.T) known {
	k := known{bench: newBench(t), etcd: storetest.Etcd(t)}
	k.registry = cluster.Must(presence.Connect(k.ctx, []string{k.etcd.Addr()}, secure.Access{}))(t)
	t.Cleanup(k.registry.Close)
	return k
}

func (k known) start() *Store { return k.open(Options{Registry: k.registry}) }

// play claims the room and appends to its log.
func (k known) play(store *Store) *Writer {
	w := k.claim(store, 1)
	for i := range 30 {
		k.must(k.write(w, fmt.Sprint(i)))
	}
	return w
}

func (b *bench) blocks() string {
	return filepath.Join(b.server.Dir(), "jetstream", "$G", "streams", streamName, "msgs")
}

// cut restarts NATS with the end of its newest block gone. After a power cut it has no index either.
func (k known) cut(keepIndex bool) {
	k.server.Stop()
	block := filepath.Join(k.blocks(), "1.blk")
	k.must(os.Truncate(block, cluster.Must(os.Stat(block))(k.T).Size()*2/3))
	if !keepIndex {
		k.must(os.Remove(filepath.Join(k.blocks(), "index.db")))
	}
	k.server.Start()
}

func (k known) resume(store *Store, epoch uint32) (notified bool) {
	k.Helper()
	_, err := store.Resume(k.ctx, room, epoch, AnySize, func(last *clusterpb.Entry, lost bool) (*clusterpb.Entry, error) {
		notified = lost
		return carryOn(last)
	})
	k.must(err)
	return notified
}

func (k known) notifiedOnce(store *Store) {
	k.Helper()
	if first, second := k.resume(store, 2), k.resume(k.start(), 3); !first || second {
		k.Errorf("the next two claims were notified of a loss: %t, %t; want only the first", first, second)
	}
	if ledger := k.start().ledger.whole(); ledger.GetLosses() != 1 || detail(k.start(), LostWrites) == "" {
		k.Errorf("the ledger is %v, want one loss that is shown", ledger)
	}
}

func TestALogCutShortIsNoticed(t *testing.T) {
	t.Parallel()
	t.Run("by a process that ran on", func(t *testing.T) {
		k := newKnown(t)
		store := k.start()
		k.play(store)
		k.cut(false)
		k.notifiedOnce(store)
	})
	t.Run("after a power cut, by the mark", func(t *testing.T) {
		k := newKnown(t)
		store := k.start()
		k.play(store)
		store.RecordSequence(k.ctx)
		store.Close()
		k.cut(false)
		k.notifiedOnce(k.start())
	})
	t.Run("after a clean stop, with no mark", func(t *testing.T) {
		k := newKnown(t)
		store := k.start()
		k.play(store)
		store.Close()
		k.cut(true)
		k.notifiedOnce(k.start())
	})
	t.Run("by its writer, once others have written past the cut", func(t *testing.T) {
		k := newKnown(t)
		store := k.start()
		w := k.play(store)
		k.cut(false)
		other := k.start()
		for i := range 40 {
			k.must(other.Create(k.ctx, &clusterpb.Entry{Spec: &clusterpb.Spec{Id: fmt.Sprint("other", i)}}))
		}
		k.fencedAt(k.write(w, "late"), 1)
		k.notifiedOnce(other)
	})
	t.Run("while etcd is out", func(t *testing.T) {
		k := newKnown(t)
		store := k.start()
		k.play(store)
		k.etcd.Stop()
		k.cut(false)
		k.awaitProblem(k.watch(store), LostWrites, "lost writes")
		k.etcd.Start()
		k.until("etcd has the loss", func() bool {
			ledger, _, _ := k.registry.UpdateLedger(k.ctx, func(*clusterpb.Ledger) {})
			return ledger.GetLosses() > 0
		})
		k.notifiedOnce(k.start())
	})
}

func TestRestartsAndRemovedLogsAreNoLoss(t *testing.T) {
	k := newKnown(t)
	store := k.start()
	k.play(store)
	k.create("newest")
	store.RecordSequence(k.ctx)
	k.must(store.Remove(k.ctx, "newest"))
	k.server.Stop()
	k.server.Start()
	if k.resume(k.start(), 2) || k.resume(store, 3) || detail(k.start(), LostWrites) != "" {
		t.Errorf("a loss was reported: %v", store.ledger.whole())
	}
}

func TestAnotherClustersStreamIsNeitherReadNorWritten(t *testing.T) {
	k := newKnown(t)
	store := k.start()
	w := k.claim(store, 1)
	k.server.Stop()
	away := filepath.Join(t.TempDir(), "away")
	k.must(os.Rename(k.server.Dir(), away))
	k.server.Start()
	// The other cluster has a room of the same id, at the very sequence that the writer expects.
	k.store = k.open(Options{})
	k.create(room)
	k.claim(k.store, 7)

	for _, s := range []*Store{store, k.start()} {
		k.until("a read is refused", func() bool { _, err := s.Read(k.ctx, room); return codeOf(err) == WrongStore })
		if _, err := s.swap(k.ctx, room, w.seq, []byte("ours"), true); codeOf(err) != WrongStore || s.Healthy() {
			t.Errorf("a write gave %v", err)
		}
	}
	k.holds(7, "new")

	k.server.Stop()
	k.must(errors.Join(os.RemoveAll(k.server.Dir()), os.Rename(away, k.server.Dir())))
	k.server.Start()
	k.must(k.write(w, "back"))
}

func TestAClusterWithRoomsAndNoLedgerTakesNoEmptyNATS(t *testing.T) {
	k := newKnown(t)
	_, _, err := k.registry.Create(k.ctx, &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: room}}, &clusterpb.Roster{}, nil)
	k.must(err)
	ctx, cancel := context.WithTimeout(k.ctx, 10*time.Second)
	defer cancel()
	empty := cluster.Must(Open(ctx, Options{Addrs: []string{storetest.NATS(t).Addr()}, Registry: k.registry}))(t)
	defer empty.Close()
	if _, err := empty.js.Stream(ctx, streamName); !errors.Is(err, jetstream.ErrStreamNotFound) || detail(empty, WrongStore) == "" {
		t.Errorf("its stream gives %v, and its problems are %v", err, empty.Problems())
	}
	if own := k.start(); !own.Healthy() {
		t.Errorf("the cluster's own NATS has the problems %v", own.Problems())
	}
}
