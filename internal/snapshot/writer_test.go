package snapshot

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestARaceOfClaimsForOneEpochHasOneWinner(t *testing.T) {
	b := newBench(t)
	var hosts []*Store
	for range 8 {
		hosts = append(hosts, b.connect(b.server.Addr()))
	}
	for epoch := uint32(1); epoch <= 20; epoch++ {
		var read, done sync.WaitGroup
		read.Add(len(hosts))
		errs := make([]error, len(hosts))
		for i, host := range hosts {
			done.Go(func() {
				_, errs[i] = host.Claim(b.ctx, room, epoch, func(*clusterpb.Entry) (*clusterpb.Entry, error) {
					read.Done()
					read.Wait()
					return entry(fmt.Sprint("host ", i)), nil
				})
			})
		}
		done.Wait()
		winners := 0
		for i, err := range errs {
			if err != nil {
				b.fencedAt(err, epoch)
				continue
			}
			winners++
			b.holds(epoch, fmt.Sprint("host ", i))
		}
		if winners != 1 {
			t.Fatalf("epoch %d has %d winners", epoch, winners)
		}
	}
}

func TestAClaimFencesEveryEarlierEpoch(t *testing.T) {
	b := newBench(t)
	old := b.claim(b.store, 1)
	b.must(b.write(old, "kept"))
	b.claim(b.store, 5)
	b.fencedAt(b.write(old, "stale"), 5)
	_, err := b.store.Claim(b.ctx, room, 4, carryOn)
	b.fencedAt(err, 5)
	b.holds(5, "kept")
	if report := ReportOf(err); report.GetState() != clusterpb.ReportState_REPORT_STATE_FENCED || report.GetLogEpoch() != 5 {
		t.Fatalf("the report is %v", report)
	}
}

func TestAClaimStartsAgainIfTheOldOwnerWritesMeanwhile(t *testing.T) {
	b := newBench(t)
	old := b.claim(b.store, 1)
	_, err := b.store.Claim(b.ctx, room, 2, func(last *clusterpb.Entry) (*clusterpb.Entry, error) {
		if string(last.GetSnapshot()) == "new" {
			b.must(b.write(old, "acknowledged"))
		}
		return carryOn(last)
	})
	b.must(err)
	b.holds(2, "acknowledged")
}

func TestAFailedRestoreLeavesTheLogAndItsOwnerAlone(t *testing.T) {
	b := newBench(t)
	old, cannot := b.claim(b.store, 1), errors.New("cannot restore")
	_, err := b.store.Claim(b.ctx, room, 2, func(*clusterpb.Entry) (*clusterpb.Entry, error) { return nil, cannot })
	if !errors.Is(err, cannot) || ReportOf(err).GetState() != clusterpb.ReportState_REPORT_STATE_REFUSED {
		t.Fatalf("got %v with the report %v", err, ReportOf(err))
	}
	b.must(b.write(old, "plays on"))
}

func TestAClaimAdoptsATombstone(t *testing.T) {
	b := newBench(t)
	tombstone := entry("final")
	tombstone.Kind, tombstone.Ending = clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE, &roomdv1.Ending{Detail: "ann won"}
	b.must(b.claim(b.store, 1).Write(b.ctx, tombstone, func() {}))
	_, err := b.store.Claim(b.ctx, room, 2, carryOn)
	if v := ReportOf(err); v.GetState() != clusterpb.ReportState_REPORT_STATE_CLOSED || v.GetEnding().GetDetail() != "ann won" {
		t.Fatalf("the report is %v", v)
	}
	b.holds(1, "final")
}

func TestAWriteThatTimedOutAndWasStoredCountsOnce(t *testing.T) {
	b := newBench(t)
	host, network := b.behindProxy()
	w := b.claim(host, 1)
	before, failures := b.state().LastSeq, 0
	network.BlackHole()
	b.must(w.Write(b.ctx, entry("late"), func() {
		failures++
		network.Heal()
		b.until("the attempt that timed out is stored", func() bool { return b.state().LastSeq > before })
	}))
	if n := b.state().LastSeq - before; n != 1 || failures == 0 {
		t.Fatalf("it was stored %d times, after %d failures", n, failures)
	}
	b.must(b.write(w, "next"))
	b.holds(1, "next")
}

func TestAWriteHeldUntilAfterAClaimIsNeverRestored(t *testing.T) {
	b := newBench(t)
	host, network := b.behindProxy()
	old := b.claim(host, 1)
	network.BlackHole()
	sent := host.conn.Stats().OutMsgs
	held := make(chan error)
	go func() { held <- b.write(old, "held") }()
	b.until("the write is on its way", func() bool { return host.conn.Stats().OutMsgs > sent })

	b.claim(b.store, 2)
	network.Heal()
	b.fencedAt(<-held, 2)
	b.claim(b.store, 3)
	b.holds(3, "new")
}

func TestAWriteOutlastsAnOutageAndTheStoreIsUnhealthyMeanwhile(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	b.server.Stop()
	var restart sync.Once
	b.must(w.Write(b.ctx, entry("after"), func() {
		if b.store.Healthy() {
			t.Error("the store is healthy while a write fails")
		}
		restart.Do(b.server.Start)
	}))
	b.holds(1, "after")
	var watch sync.WaitGroup
	t.Cleanup(watch.Wait)
	watch.Go(func() { b.store.Watch(b.ctx) })
	b.until("the store is healthy", b.store.Healthy)
}

func TestALogThatHasGoneBackIsGivenUpAndCanBeClaimed(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	// The writer now remembers an acknowledged write that the log does not have.
	w.seq++
	b.fencedAt(b.write(w, "lost"), 1)
	b.claim(b.store, 2)
	b.holds(2, "new")
}
