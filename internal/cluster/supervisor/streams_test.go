package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// halfFrozen has two streams. The first answers nothing, and every log of the second is corrupt.
type halfFrozen struct{ snapshot.Medium }

func (halfFrozen) Connected() bool                     { return true }
func (halfFrozen) Streams() logstream.Number           { return 2 }
func (halfFrozen) Purge(context.Context, string) error { return nil }

func (halfFrozen) Check(ctx context.Context, n logstream.Number, _ bool) error {
	if n == logstream.First {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (m halfFrozen) Last(ctx context.Context, id string) (uint64, []byte, error) {
	return 1, nil, m.Check(ctx, logstream.Of(id), false)
}

func TestJobsThatHangOnASickStreamLeaveRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logs := snapshot.NewLogs(halfFrozen{})
		ctx, stop := context.WithCancel(t.Context())
		var watching sync.WaitGroup
		defer watching.Wait()
		defer stop()
		watching.Go(func() { logs.Watch(ctx) })
		j := newJobs(ctx, Config{Logs: logs}, func(string) {})
		defer j.stop()
		for range maxJobs {
			j.start(drain.WriteTombstone, &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: logstream.First.NewID()}})
		}
		id := logstream.Number(2).NewID()
		runs := func() bool {
			j.start(drain.ReadLog, &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: id}})
			synctest.Wait()
			return j.result(id, 0) != nil
		}
		if runs() {
			t.Fatal("a job ran over the limit, before any stream was known to be sick")
		}
		if time.Sleep(jobTimeout / 2); !runs() {
			t.Error("the sick stream's jobs keep another's from running")
		}
	})
}

func TestASickStreamStopsOnlyItsOwnSweep(t *testing.T) {
	b := newBench(t)
	sick, well := "aaaaaaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbbbbbb-2"
	for _, id := range []string{sick, well} {
		record := &clusterpb.RoomRecord{Spec: &clusterpb.Spec{Id: id}, Phase: roomdv1.Phase_PHASE_CLOSED, Published: true, ClosedAt: timestamppb.Now()}
		_, revision, err := b.Store.Create(t.Context(), record, new(clusterpb.Roster), nil)
		b.reach(revision, err)
	}
	b.Logs = snapshot.NewLogs(halfFrozen{})
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { b.Logs.Watch(ctx) })
	cluster.Await(t, func() error {
		if err := b.sweepClosed(ctx, time.Now().Add(time.Hour)); b.Cache.Room(well) != nil {
			return errors.Join(err, errors.New("the room of the stream that is well is still there"))
		}
		return nil
	})
	if b.Cache.Room(sick) == nil {
		t.Error("a record was removed while its log could not be")
	}
}

func TestAStreamIsVacantOnlyAWhileAfterItsLastRoomHasClosed(t *testing.T) {
	b := newBench(t)
	b.Logs = snapshot.NewLogs(halfFrozen{})
	now, second := time.Now(), []logstream.Number{2}
	if got := b.vacantStreams(now); !slices.Equal(got, second) {
		t.Errorf("with no room, the vacant streams are %v", got)
	}
	add := func(record *clusterpb.RoomRecord) {
		record.Spec = &clusterpb.Spec{Id: second[0].NewID()}
		_, revision, err := b.Store.Create(t.Context(), record, new(clusterpb.Roster), nil)
		b.reach(revision, err)
	}
	add(&clusterpb.RoomRecord{Phase: roomdv1.Phase_PHASE_CLOSED, Published: true, ClosedAt: timestamppb.New(now)})
	if soon, later := b.vacantStreams(now), b.vacantStreams(now.Add(vacantAfter)); soon != nil || !slices.Equal(later, second) {
		t.Errorf("after a close, the vacant streams are %v and then %v", soon, later)
	}
	add(&clusterpb.RoomRecord{Phase: roomdv1.Phase_PHASE_RUNNING})
	if got := b.vacantStreams(now.Add(vacantAfter)); got != nil {
		t.Errorf("with an open room, the vacant streams are %v", got)
	}
}
