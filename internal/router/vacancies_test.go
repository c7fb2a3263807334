package router

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestSearchesAreSpreadOverTheFreeSeats(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	store, err := presence.Connect(ctx, []string{storetest.Etcd(t).Addr()}, secure.Access{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	var v *vacancies
	log := slog.New(slog.DiscardHandler)
	cache := store.NewCache(log, func(change presence.Change) { v.changed(change) })
	v = newVacancies(cache, link.NewPool(nil, log, link.Handler{}))
	var running sync.WaitGroup
	running.Go(func() { cache.Run(ctx) })
	defer running.Wait()
	defer cancel()

	reach := func(revision int64, err error) {
		t.Helper()
		if err != nil || cache.Reach(ctx, revision) != nil || v.catchUp(ctx) != nil {
			t.Fatalf("revision %d is not reached: %v", revision, err)
		}
	}
	eu := map[string]string{"region": "eu"}
	for i, roster := range []*clusterpb.Roster{
		{Properties: eu, Locked: true}, {Properties: eu, Reserved: []string{"x", "dee"}}, {},
		{Properties: eu, Reserved: []string{"x"}}, {Properties: eu},
	} {
		_, revision, err := store.Create(ctx, &clusterpb.RoomRecord{Phase: roomdv1.Phase_PHASE_RUNNING, Spec: &clusterpb.Spec{
			Id: []string{"locked", "held", "elsewhere", "one", "two"}[i], Listed: true,
			Type: &roomdv1.RoomType{Name: "t", Capacity: 2}, CreatedAt: timestamppb.New(time.Unix(int64(i), 0)),
		}}, roster, nil)
		reach(revision, err)
	}
	done := map[string]func(){}
	expect := func(actors, want []string) {
		t.Helper()
		got := make([]string, len(actors))
		for i, actor := range actors {
			got[i], _, done[actor] = v.pick(&roomdv1.RoomFilter{Type: "t", Properties: eu}, searcher{actor: actor}, nil, func(string) bool { return false })
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q are sent to %q, want %q", actors, got, want)
		}
	}
	expect([]string{"ann", "ann", "bob", "cy", "dee", "eve"}, []string{"one", "one", "two", "two", "held", ""})
	done["cy"]()
	// Once the roster shows bob, he is counted once.
	reach(store.Commit(ctx, []presence.Write{{Room: cache.Room("two"), Roster: &clusterpb.Roster{Properties: eu, Seats: []*roomdv1.Seat{{Actor: "bob"}}}}}))
	expect([]string{"eve", "fay"}, []string{"two", ""})

	rooms, _ := cache.Rooms(func(*presence.Room) bool { return true })
	for _, room := range rooms {
		reach(store.Commit(ctx, []presence.Write{{Room: room, Remove: true}}))
	}
	if len(v.byRoom) != 0 || len(v.buckets) != 0 {
		t.Errorf("with no rooms, the index holds %v and %v", v.byRoom, v.buckets)
	}
}
