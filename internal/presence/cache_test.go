package presence

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestFindSeesWhatAnotherRouterHasJustWritten(t *testing.T) {
	b := newBench(t)
	other := b.connect(b.server.Addr())
	for i := range 50 {
		id := fmt.Sprint(i)
		_, _, err := other.Create(b.ctx, record(&clusterpb.Spec{Id: id, Key: id}), roster(), nil)
		b.must(err)
		find := b.cache.FindRoom
		if i%2 == 0 {
			find = b.cache.FindKey
		}
		if room, err := find(b.ctx, id); room == nil || err != nil {
			t.Fatalf("room %s gave %v, %v", id, room, err)
		}
	}
}

func TestTheCacheKeepsWhatItKnewThroughAnOutageAndThenFollowsAgain(t *testing.T) {
	b := newBench(t)
	room := b.create(&clusterpb.Spec{Id: "a"})
	b.server.Stop()
	if found, err := b.cache.FindRoom(b.ctx, "a"); found == nil || err != nil {
		t.Fatalf("a cached room gave %v, %v", found, err)
	}
	if _, err := b.cache.FindRoom(b.ctx, "unknown"); err == nil {
		t.Fatal("a room was called absent without asking etcd")
	}
	b.server.Start()
	b.until("the cache shows a new write", func() bool {
		_, _ = b.store.Commit(b.ctx, []Write{assign(room, "next")}) // it fails until the client has redialled
		return b.cache.Room("a").Record.GetEpoch() == 1
	})
}

func TestACacheThatMissedCompactedHistoryReadsEverythingAgain(t *testing.T) {
	b := newBench(t)
	gone := b.create(&clusterpb.Spec{Id: "gone"}, "ann")
	network, err := cluster.StartProxy(b.server.Addr())
	b.must(err)
	t.Cleanup(network.Close)
	var mu sync.Mutex
	var notified []string
	behind := b.follow(b.connect(network.Addr()), func(change Change) {
		mu.Lock()
		defer mu.Unlock()
		notified = change.Rooms
	})

	network.Cut()
	b.commit(Write{Room: gone, Remove: true})
	last := b.commit(assign(b.create(&clusterpb.Spec{Id: "new"}, "ann"), "host"))
	_, err = b.store.etcd.Compact(b.ctx, last)
	b.must(err)
	network.Heal()

	b.until("both rooms are reported as changed", func() bool {
		mu.Lock()
		defer mu.Unlock()
		return slices.Contains(notified, "gone") && slices.Contains(notified, "new")
	})
	if got := ids(behind.ActorRooms("ann")); !behind.Gone("gone", last) || !slices.Equal(got, []string{"new"}) {
		t.Fatalf("the removed room is %v, and ann is in %q", behind.Room("gone"), got)
	}
}

func TestANewCacheReadsMoreThanOnePage(t *testing.T) {
	b := newBench(t)
	const batches, each = 25, 50
	for batch := range batches {
		var ops []clientv3.Op
		for i := range each {
			id := fmt.Sprint(batch, "-", i)
			ops = append(ops,
				clientv3.OpPut(key(roomsDir, id), encode(record(&clusterpb.Spec{Id: id}))),
				clientv3.OpPut(key(rostersDir, id), encode(roster("ann"))))
		}
		_, err := b.store.txn(b.ctx, nil, ops)
		b.must(err)
	}
	if got := len(b.follow(b.store, func(Change) {}).ActorRooms("ann")); got != batches*each {
		t.Fatalf("ann is in %d rooms, want %d", got, batches*each)
	}
}

func TestARecordInANewerFormatIsNeitherUsedNorTakenForGone(t *testing.T) {
	b := newBench(t)
	room := b.create(&clusterpb.Spec{Id: "a"})
	put, err := b.store.etcd.Put(b.ctx, key(roomsDir, "a"), string([]byte{format + 1}))
	b.must(err)
	b.reach(put.Header.Revision)
	for _, cache := range []*Cache{b.cache, b.follow(b.store, func(Change) {})} {
		if found, err := cache.FindRoom(b.ctx, "a"); found != nil || err == nil || !strings.Contains(err.Error(), "format") {
			t.Errorf("the room gave %v, %v", found, err)
		}
		if cache.Gone("a", 0) {
			t.Error("the room counts as gone")
		}
	}
	if b.commit(closing(room)) != 0 {
		t.Error("the record was overwritten")
	}
}

func TestAnAppliedTypeWinsOverAGamesOwn(t *testing.T) {
	b := newBench(t)
	_, err := b.store.ApplyTypes(b.ctx, []*roomdv1.RoomType{{Name: "duel", Capacity: 9}})
	b.must(err)
	b.startHost("one", &roomdv1.RoomType{Name: "duel", Capacity: 2}, &roomdv1.RoomType{Name: "solo", Capacity: 1})
	for name, want := range map[string]uint32{"duel": 9, "solo": 1, "unknown": 0} {
		if got, err := b.cache.FindType(b.ctx, name); err != nil || got.GetCapacity() != want {
			t.Errorf("the type %s is %v, %v: want a capacity of %d", name, got, err, want)
		}
	}
}
