package snapshot

import (
	"errors"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (b *bench) marshal(m proto.Message) []byte {
	b.Helper()
	data, err := proto.Marshal(m)
	b.must(err)
	return data
}

// holding is a snapshot of these entities.
func (b *bench) holding(ids ...string) *clusterpb.Entry {
	state := new(roomdv1.State)
	for _, id := range ids {
		state.Entities = append(state.Entities, &roomdv1.Entity{Id: id, Kind: "thing"})
	}
	return entry(string(b.marshal(&clusterpb.Snapshot{State: state})))
}

// spawning is an entry of changes that adds an entity.
func (b *bench) spawning(id string) *clusterpb.Entry {
	return &clusterpb.Entry{Kind: clusterpb.EntryKind_ENTRY_KIND_CHANGES, Delta: b.marshal(&clusterpb.Delta{
		Frame: &clusterpb.Snapshot{State: new(roomdv1.State)}, Entities: []*roomdv1.EntityChange{{Id: id, Kind: "thing"}},
	})}
}

func (b *bench) add(w *Writer, entries ...*clusterpb.Entry) {
	b.Helper()
	for _, e := range entries {
		b.must(w.Write(b.ctx, e, func() {}))
	}
}

func (b *bench) plantAs(epoch uint32, counter uint64, e *clusterpb.Entry) {
	b.Helper()
	data, err := encode(stamp{epoch: epoch, counter: counter}, e)
	b.must(err)
	b.plant(data)
}

func (b *bench) replayed() (ids []string) {
	b.Helper()
	head, err := b.store.Read(b.ctx, room)
	b.must(err)
	snapshot, err := rooms.Decode(head.Entry)
	b.must(err)
	for _, e := range snapshot.GetState().GetEntities() {
		ids = append(ids, e.GetId())
	}
	return ids
}

func (b *bench) amountsTo(messages uint64, ids ...string) {
	b.Helper()
	if got, n := b.replayed(), b.state().Msgs; !slices.Equal(got, ids) || n != messages {
		b.Fatalf("%d messages amount to %q, want %d and %q", n, got, messages, ids)
	}
}

func TestChangesAreAppendedAndASnapshotRollsThemUp(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	b.add(w, b.holding("a"), b.spawning("b"))
	b.create("other")
	b.add(w, b.spawning("c"))
	b.amountsTo(4, "a", "b", "c")
	b.add(w, b.holding("a", "c"))
	b.amountsTo(2, "a", "c")
}

func TestAClaimReplaysChangesAndFencesTheirWriter(t *testing.T) {
	b := newBench(t)
	old := b.claim(b.store, 1)
	b.add(old, b.holding("a"), b.spawning("b"))
	next := b.claim(b.store, 2)
	b.fencedAt(old.Write(b.ctx, b.spawning("late"), func() {}), 2)
	b.amountsTo(1, "a", "b")
	b.add(next, b.spawning("c"))
	b.fencedAt(old.Write(b.ctx, b.spawning("late"), func() {}), 2)
	b.amountsTo(2, "a", "b", "c")
}

func TestAReadDuringRollupsGivesAStateThatWasWritten(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	b.add(w, b.holding("a"))
	cycle := []*clusterpb.Entry{b.spawning("b"), b.spawning("c"), b.spawning("d"), b.holding("a")}
	done := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 400 && err == nil; i++ {
			err = w.Write(b.ctx, cycle[i%len(cycle)], func() {})
		}
		done <- err
	}()
	for more := true; more; more = len(done) == 0 {
		if got := b.replayed(); len(got) == 0 || len(got) > 4 || !slices.Equal(got, []string{"a", "b", "c", "d"}[:len(got)]) {
			t.Fatalf("the log amounts to %q", got)
		}
	}
	b.must(<-done)
}

func TestALogWithAMissingEntryIsUnreadable(t *testing.T) {
	for name, by := range map[string]stamp{"a skipped counter": {1, 5}, "a repeated counter": {1, 3}, "another epoch": {2, 4}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.add(b.claim(b.store, 1), b.holding("a"), b.spawning("b"))
			b.plantAs(by.epoch, by.counter, b.spawning("c"))
			if _, err := b.store.Claim(b.ctx, room, 3, carryOn); !errors.Is(err, ErrUnreadable) || b.state().Msgs != 3 {
				t.Fatalf("got %v and %d messages, want the log unreadable and untouched", err, b.state().Msgs)
			}
		})
	}
}

func TestWhatARollupLeftBehindDoesNotSpoilTheLog(t *testing.T) {
	b := newBench(t)
	b.must(b.store.Remove(b.ctx, room))
	b.plantAs(1, 3, b.spawning("left behind"))
	b.plant([]byte("corrupt"))
	b.plantAs(1, 7, b.holding("a"))
	b.plantAs(1, 8, b.spawning("b"))
	b.amountsTo(4, "a", "b")
}
