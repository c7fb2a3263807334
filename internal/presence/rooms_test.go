package presence

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestASwapFromAStaleRecordFailsAlone(t *testing.T) {
	b := newBench(t)
	stale, other := b.create(&clusterpb.Spec{Id: "a"}), b.create(&clusterpb.Spec{Id: "b"})
	b.commit(assign(stale, "first"))
	for _, write := range []Write{assign(stale, "second"), closing(stale), {Room: stale, Roster: roster("ann")}, {Room: stale, Remove: true}} {
		if revision := b.commit(write); revision != 0 {
			t.Fatalf("the stale write %+v was made", write)
		}
	}
	b.commit(assign(stale, "second"), assign(other, "second"))
	for id, want := range map[string]string{"a": "first", "b": "second"} {
		if got := b.cache.Room(id).Record.GetHost().GetIncarnation(); got != want {
			t.Errorf("room %s is on %q, want %q", id, got, want)
		}
	}
}

func TestCommitTakesMoreThanOneTransactionHolds(t *testing.T) {
	b := newBench(t)
	const n = 2*batchWrites + 50
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			id := fmt.Sprint(i)
			if _, _, err := b.store.Create(b.ctx, record(&clusterpb.Spec{Id: id, Key: id, RequestId: id}), roster(), nil); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	matching := func(match func(*Room) bool) []*Room {
		rooms, _ := b.cache.Rooms(match)
		return rooms
	}
	all := func() []*Room { return matching(func(*Room) bool { return true }) }
	b.until("all are cached", func() bool { return len(all()) == n })
	commit := func(rooms []*Room, write func(*Room) Write) {
		t.Helper()
		var writes []Write
		for _, room := range rooms {
			writes = append(writes, write(room))
		}
		b.commit(writes...)
	}

	actor := strings.Repeat("a", limits.Text)
	largest := roster(slices.Repeat([]string{strings.Repeat("b", limits.Text)}, 2*limits.Seats-1)...)
	largest.Seats = append(largest.Seats, &roomdv1.Seat{Actor: actor})
	commit(all()[:5], func(room *Room) Write { return Write{Room: room, Roster: largest} })
	if got := len(b.cache.ActorRooms(actor)); got != 5 {
		t.Fatalf("%d of 5 of the largest rosters were stored", got)
	}
	commit(all(), closing)
	if got := len(matching((*Room).Closed)); got != n {
		t.Fatalf("%d of %d rooms closed", got, n)
	}
	commit(all(), func(room *Room) Write { return Write{Room: room, Remove: true} })
	left, err := b.store.etcd.Get(b.ctx, root, clientv3.WithPrefix(), clientv3.WithCountOnly())
	if b.must(err); left.Count != 0 {
		t.Fatalf("removed rooms left %d keys behind", left.Count)
	}
}

func TestAKeyOfAnyTextIsUniqueUntilItsRoomCloses(t *testing.T) {
	b := newBench(t)
	for i, key := range []string{"code", "Code", "../rooms/first0", "a/b\x00 *>", "é"} {
		first := b.create(&clusterpb.Spec{Id: fmt.Sprint("first", i), Key: key})
		second := &clusterpb.Spec{Id: fmt.Sprint("second", i), Key: key}
		if id, _, err := b.store.Create(b.ctx, record(second), roster(), nil); !errors.Is(err, ErrKeyTaken) || id != first.ID() {
			t.Fatalf("a second room with the key %q gave %q, %v", key, id, err)
		}
		b.commit(closing(first))
		if room, err := b.cache.FindKey(b.ctx, key); room != nil || err != nil {
			t.Fatalf("the closed room's key %q finds %v, %v", key, room, err)
		}
		b.create(second)
		b.commit(Write{Room: b.cache.Room(first.ID()), Remove: true})
		if room, err := b.cache.FindKey(b.ctx, key); err != nil || room == nil || room.ID() != second.GetId() {
			t.Fatalf("the key %q finds %v, %v", key, room, err)
		}
	}
}

func TestARequestIDNamesOneRoomOfItsCreatorUntilThatIsRemoved(t *testing.T) {
	b := newBench(t)
	first := b.create(&clusterpb.Spec{Id: "first", Key: "code", Creator: "ann", RequestId: "/1"})
	b.create(&clusterpb.Spec{Id: "bob's", Creator: "bob", RequestId: "/1"})
	b.create(&clusterpb.Spec{Id: "alike", Creator: "ann/", RequestId: "1"})
	retry := &clusterpb.Spec{Id: "retry", Key: "code", Creator: "ann", RequestId: "/1"}
	repeats := func() {
		t.Helper()
		id, _, err := b.store.Create(b.ctx, record(retry), roster(), nil)
		if cached := b.cache.Requested("ann", "/1"); !errors.Is(err, ErrRepeated) || id != "first" || cached != "first" {
			t.Fatalf("the retry gave %q, %v, and the cache says %q", id, err, cached)
		}
	}
	repeats()
	b.commit(closing(first))
	repeats()
	b.commit(Write{Room: b.cache.Room("first"), Remove: true})
	b.create(retry)
}

func TestOfRoutersThatLookedAtOnceOnlyOnePassesTheGate(t *testing.T) {
	b := newBench(t)
	match := &roomdv1.RoomFilter{Type: "duel", Properties: map[string]string{"map": "dunes", "mode": "ranked"}}
	create := func(id string, looked int64) (string, int64, error) {
		return b.store.Create(b.ctx, record(&clusterpb.Spec{Id: id}), roster(), &Gate{Filter: match, Revision: looked})
	}
	looked := b.cache.Revision()
	var results [8]struct {
		id       string
		revision int64
		err      error
	}
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i].id, results[i].revision, results[i].err = create(fmt.Sprint(i), looked) })
	}
	wg.Wait()
	for i, got := range results {
		won := got.id == fmt.Sprint(i)
		if got.id != results[0].id || won != (got.err == nil) || !won && !errors.Is(got.err, ErrOvertaken) {
			t.Fatalf("the results are %+v, want one room that overtook the rest", results)
		}
	}
	_, _, err := create("after seeing it", results[0].revision)
	b.must(err)
}

func TestAnActorsRoomsFollowRostersAndOutlastAFailover(t *testing.T) {
	b := newBench(t)
	isIn := func(actor string, want ...string) {
		t.Helper()
		if got := ids(b.cache.ActorRooms(actor)); !slices.Equal(got, want) {
			t.Fatalf("%s is in %q, want %q", actor, got, want)
		}
	}
	second, first := b.create(&clusterpb.Spec{Id: "b"}, "ann"), b.create(&clusterpb.Spec{Id: "a"}, "ann", "bob")
	b.commit(assign(second, "next"))
	isIn("ann", "a", "b")
	b.commit(Write{Room: first, Roster: roster("bob")})
	isIn("ann", "b")
	b.commit(closing(first))
	isIn("bob")
}
