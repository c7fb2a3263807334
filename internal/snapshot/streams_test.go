package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/test/cluster"
)

// begin creates and claims a room's log.
func (b *bench) begin(store *Store, id string) *Writer {
	b.Helper()
	b.must(store.Create(b.ctx, &clusterpb.Entry{Spec: &clusterpb.Spec{Id: id}}))
	return cluster.Must(store.Claim(b.ctx, id, 1, carryOn))(b)
}

// chosen lists the streams that get the next new rooms.
func chosen(logs *Logs) (streams []logstream.Number) {
	for range logs.Streams() {
		streams = append(streams, logstream.Of(logs.NewRoomID()))
	}
	slices.Sort(streams)
	return slices.Compact(streams)
}

func TestARaiseReachesEveryProcessAndMovesNoLog(t *testing.T) {
	k := newKnown(t)
	router, host := k.open(Options{Registry: k.registry, Retention: 5 * time.Hour}), k.start()
	old := k.claim(host, 1)
	k.must(router.check(k.ctx, 1))
	for range 2 {
		k.must(router.Raise(k.ctx, 3))
	}
	if got := chosen(router.Logs); len(got) != 3 {
		t.Errorf("new rooms go to %v", got)
	}
	// The host has not read the ledger since.
	id := logstream.Number(3).NewID()
	k.must(errors.Join(k.write(k.begin(host, id), "new"), k.write(old, "old")))
	k.holds(1, "old")
	if ids := cluster.Must(k.store.Rooms(k.ctx))(t); !slices.Equal(ids, []string{room, id}) {
		t.Errorf("a tool with no ledger finds %q", ids)
	}
	if first, third := k.config(streamName), k.config("ROOMD_ROOMS_3"); third.Metadata[retentionKey] != "5h0m0s" || third.Metadata[identityKey] == first.Metadata[identityKey] {
		t.Errorf("the first stream has %v, and the third %v", first.Metadata, third.Metadata)
	}
	for _, count := range []logstream.Number{0, 2, logstream.Max + 1} {
		if err := host.Raise(k.ctx, count); !errors.Is(err, ErrCannotRaise) {
			t.Errorf("a raise from 3 to %d gave %v", count, err)
		}
	}

	k.edit("ROOMD_ROOMS_2", func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour })
	router.RecordSequence(k.ctx)
	if age := k.config("ROOMD_ROOMS_2").MaxAge; age != 0 {
		t.Errorf("the second stream still drops logs after %s", age)
	}
}

func TestNoRaiseWhileAnEarlierReleaseRuns(t *testing.T) {
	k := newKnown(t)
	store := k.start()
	ctx, stop := context.WithCancel(k.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	host := k.registry.NewHostSession(&clusterpb.HostRecord{Ref: &clusterpb.HostRef{Name: "old", Incarnation: "1"}}, nil)
	running.Go(func() { _ = host.Run(ctx) })
	k.until("the host is registered", func() bool { return len(cluster.Must(k.registry.OneStreamOnly(k.ctx))(t)) > 0 })
	if err := store.Raise(k.ctx, 2); !errors.Is(err, ErrCannotRaise) || !strings.Contains(err.Error(), "only one: old:") || k.start().Streams() != 1 {
		t.Fatalf("got %v", err)
	}
	stop()
	k.until("a raise passes", func() bool { return store.Raise(k.ctx, 2) == nil })
}

func TestASickStreamLeavesTheOthersUsable(t *testing.T) {
	t.Parallel()
	remove := func(k known, name string) { k.must(k.store.js.DeleteStream(k.ctx, name)) }
	for cause, c := range map[string]struct {
		sick, well logstream.Number
		spoil      func(k known, name string)
	}{
		"it has no stream ROOMD_ROOMS.":  {1, 2, remove},
		"it has no stream ROOMD_ROOMS_2": {2, 1, remove},
		"sealed: true":                   {2, 1, func(k known, name string) { k.edit(name, func(c *jetstream.StreamConfig) { c.Sealed = true }) }},
		"ROOMD_ROOMS_2 was made at": {2, 1, func(k known, name string) {
			remove(k, name)
			cluster.Must(k.store.MakeAnew(k.ctx, 2))(k)
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			k := newKnown(t)
			ran := k.watch(k.start())
			k.must(ran.Raise(k.ctx, 2))
			id := c.sick.NewID()
			k.begin(ran, id)
			c.spoil(k, c.sick.Name())

			for i, store := range []*Store{ran, k.watch(k.start())} {
				k.awaitProblem(store, SickStream, cause)
				k.until("only that stream is sick, and gets no room", func() bool {
					return slices.Equal(store.Sick(), []uint32{uint32(c.sick)}) && slices.Equal(chosen(store.Logs), []logstream.Number{c.well})
				})
				k.must(errors.Join(k.write(k.begin(store, c.well.NewID()), "state"), store.Publish(k.ctx, numbered(uint64(1+i), uint64(1+i)))))
				k.holdsBundle(store, cluster.Must(store.PutBundle(k.ctx, []byte("build")))(t), "build")
				if _, err := store.Read(k.ctx, id); !NeedsRepair(err) {
					t.Errorf("a read of the sick stream gave %v", err)
				}
				if got := store.Describe(k.ctx); !strings.Contains(got[c.sick-1].GetProblem(), cause) || got[c.well-1].GetLogs() == 0 {
					t.Errorf("the streams are %v", got)
				}
			}
		})
	}
}

func TestALossInOneStreamMakesOnlyItsLogsSuspect(t *testing.T) {
	k := newKnown(t)
	store, id := k.start(), logstream.Number(2).NewID()
	k.must(store.Raise(k.ctx, 2))
	k.claim(store, 1)
	w := k.begin(store, id)
	for i := range 30 {
		k.must(k.write(w, fmt.Sprint(i)))
	}
	store.RecordSequence(k.ctx)
	store.Close()
	k.server.Stop()
	blocks := strings.Replace(k.blocks(), streamName, "ROOMD_ROOMS_2", 1)
	k.must(errors.Join(os.Truncate(blocks+"/1.blk", cluster.Must(os.Stat(blocks+"/1.blk"))(t).Size()*2/3), os.Remove(blocks+"/index.db")))
	k.server.Start()

	store = k.start()
	suspect := func(id string) bool { return store.MayHaveLost(k.ctx, id, cluster.Must(store.Read(k.ctx, id))(t)) }
	if suspect(room) || !suspect(id) || !strings.Contains(detail(store, LostWrites), "ROOMD_ROOMS_2") {
		t.Errorf("suspect: the first stream's log %t, the second's %t; the problems are %v", suspect(room), suspect(id), store.Problems())
	}
}

// frozenMedium has streams of which the first few answer nothing.
type frozenMedium struct {
	Medium
	streams, frozen logstream.Number
	checks          atomic.Int64
}

func (*frozenMedium) Connected() bool             { return true }
func (m *frozenMedium) Streams() logstream.Number { return m.streams }

func (m *frozenMedium) answer(ctx context.Context, n logstream.Number) error {
	if n <= m.frozen {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (m *frozenMedium) Check(ctx context.Context, n logstream.Number, _ bool) error {
	m.checks.Add(1)
	return m.answer(ctx, n)
}

func (m *frozenMedium) Last(ctx context.Context, id string) (uint64, []byte, error) {
	data, err := encode(stamp{}, entry("state"))
	return 1, data, errors.Join(err, m.answer(ctx, logstream.Of(id)))
}

func (m *frozenMedium) Swap(ctx context.Context, id string, _ uint64, _ []byte, _ bool) (uint64, error) {
	return 2, m.answer(ctx, logstream.Of(id))
}

func TestRequestsThatHangOnSomeStreamsHoldUpNoOther(t *testing.T) {
	for _, c := range []struct {
		streams, frozen logstream.Number
		after           time.Duration
	}{{2, 1, 0}, {9, 3, 0}, {24, 8, 3 * attemptTimeout}} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			var work sync.WaitGroup
			defer work.Wait()
			defer stop()
			logs, large := NewLogs(&frozenMedium{streams: c.streams, frozen: c.frozen}), entry(strings.Repeat("x", 1<<20))
			work.Go(func() { logs.Watch(ctx) })
			for i := range logstream.Number(200) {
				id := (1 + i%c.frozen).NewID()
				work.Go(func() { _, _ = logs.Claim(ctx, id, 1, carryOn) })
				work.Go(func() { _ = (&Writer{logs: logs, id: id}).Write(ctx, large, func() {}) })
			}
			time.Sleep(c.after + time.Millisecond)
			began := time.Now()
			_, err := logs.Claim(ctx, c.streams.NewID(), 1, func(*clusterpb.Entry) (*clusterpb.Entry, error) { return large, nil })
			if waited := time.Since(began); err != nil || waited > 0 || !logs.Healthy() {
				t.Errorf("with %d of %d streams frozen, a claim on another took %s and gave %v; the problems are %v", c.frozen, c.streams, waited, err, logs.Problems())
			}
		})
	}
}

func TestIdleStreamsAddNoChecks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		medium := &frozenMedium{streams: logstream.Max}
		logs := NewLogs(medium)
		if logs.Watch(ctx); medium.checks.Load() > int64(time.Minute/checkEvery) || !logs.Healthy() {
			t.Errorf("a minute took %d checks; the problems are %v", medium.checks.Load(), logs.Problems())
		}
	})
}

func TestSickStreamsAreFoundTogetherAndAddNoChecksOfOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		medium := &frozenMedium{streams: logstream.Max, frozen: 20}
		logs := NewLogs(medium)
		go logs.Watch(ctx)
		time.Sleep(2 * attemptTimeout)
		found, before := logs.Sick(), medium.checks.Load()
		time.Sleep(time.Minute)
		checks, most := medium.checks.Load()-before, 2*int64(time.Minute/checkEvery+20*time.Minute/attemptTimeout)
		if len(found) != 20 || checks > most || !logs.Healthy() {
			t.Errorf("it found %v sick, and the next minute took %d checks, want at most %d", found, checks, most)
		}
	})
}

func TestAStreamThatMissedALongerRetentionDoesNotUndoIt(t *testing.T) {
	k := newKnown(t)
	k.must(k.open(Options{Registry: k.registry, Retention: 48 * time.Hour}).Raise(k.ctx, 2))
	k.edit(streamName, func(c *jetstream.StreamConfig) { c.Metadata[retentionKey] = "1h" })
	if got := k.start().Retention(); got != 48*time.Hour {
		t.Errorf("closed rooms are kept for %s", got)
	}
}

func TestHandoversEvenOutTheLeaders(t *testing.T) {
	for leaders, want := range map[string]string{"a": "a", "ab": "ab", "aa": "ba", "aaa": "bca", "ababab": "ccabab", "abcab": "abcab"} {
		var all []placement
		for _, leader := range strings.Split(leaders, "") {
			all = append(all, placement{leader: leader, followers: strings.Split(strings.Replace("abc", leader, "", 1), "")})
		}
		for i, node := nextHandover(all, 0); node != ""; i, node = nextHandover(all, 0) {
			all[i].leader = node
		}
		got := ""
		for _, p := range all {
			got += p.leader
		}
		if got != want {
			t.Errorf("the leaders %s became %s, want %s", leaders, got, want)
		}
	}
}
