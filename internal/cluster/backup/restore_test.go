package backup

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func undoes(event, paid *roomdv1.Event) bool {
	return event.GetRestoredAfter() < paid.GetCounter() && paid.GetCounter() < event.GetRestoredBefore()
}

func TestIdsMarksAndCursorsThroughRepeatedRestores(t *testing.T) {
	t.Parallel()
	original := newSite(t)
	original.open("a")
	original.open("b")
	start, kept := original.end(), original.emit("a")
	safe := original.publish(kept)
	// The backup finds this in the stream, as if room a had played on since its log was read.
	tooLate := original.publish(&roomdv1.Event{Id: "a/2", RoomId: "a", Counter: 2})
	original.publish(original.emit("b"))
	file := original.backup(false)
	lost := original.emit("a")

	first := restored(t, file, false)
	expect(t, first.after(start), "[a/1 b/1]")
	expect(t, first.after(safe), "[b/1]")
	expect(t, first.state("a").GetOutbox(), "[]")
	replay, another := first.emit("a"), first.emit("a")
	ownCursor := first.publish(replay)
	first.publish(another)
	expect(t, first.after(tooLate), "were undone") // although the stream has grown past it
	if !undoes(replay, lost) || undoes(replay, kept) || undoes(another, replay) {
		t.Errorf("after one restore came %v and %v", replay, another)
	}

	twin := restored(t, file, false)
	if again := twin.emit("a"); !undoes(again, lost) || !undoes(again, another) || undoes(again, kept) || again.GetCounter() <= another.GetCounter() {
		t.Errorf("after the same file was restored again came %v", again)
	}
	expect(t, twin.after(ownCursor), "an earlier restore")

	file, lostToo := first.backup(false), first.emit("a")
	second := restored(t, file, false)
	if next := second.emit("a"); !undoes(next, lost) || !undoes(next, lostToo) || undoes(next, kept) || next.GetCounter() >= 1<<53 {
		t.Errorf("after a restore of the restored cluster came %v", next)
	}
	expect(t, second.after(safe), "[b/1 "+replay.GetId()+" "+another.GetId()+"]")
	expect(t, second.after(ownCursor), "["+another.GetId()+"]")
	expect(t, second.after(tooLate), "were undone")
}

func TestAMoveMarksNothingAndLetsAnyHostResume(t *testing.T) {
	now := time.Now()
	for was, want := range map[clusterpb.EntryKind]clusterpb.EntryKind{
		clusterpb.EntryKind_ENTRY_KIND_CREATED:  clusterpb.EntryKind_ENTRY_KIND_CREATED,
		clusterpb.EntryKind_ENTRY_KIND_RELEASED: clusterpb.EntryKind_ENTRY_KIND_RELEASED,
		clusterpb.EntryKind_ENTRY_KIND_STOPPED:  clusterpb.EntryKind_ENTRY_KIND_RELEASED,
		clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT: clusterpb.EntryKind_ENTRY_KIND_FAILED,
	} {
		saved := &clusterpb.BackupRoom{Epoch: 4, Entry: &clusterpb.Entry{Kind: was, Spec: spec("a")}, Record: &clusterpb.RoomRecord{
			Spec: spec("a"), Epoch: 4, WaitFor: "old", Host: &clusterpb.HostRef{Name: "old"}, Build: "new", LastBuild: "before",
			Closing: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST},
		}}
		r := cluster.Must(revive(saved, true, now))(t).Record
		if saved.GetEntry().GetKind() != want || len(saved.GetEntry().GetSnapshot()) > 0 ||
			r.GetEpoch() != 5 || r.GetWaitFor() != "" || r.GetClosing() != nil || r.GetLastBuild() != "new" {
			t.Errorf("%v became %v with %v", was, saved.GetEntry(), r)
		}
		saved.LostWrites = true
		if cluster.Must(revive(saved, true, now))(t); len(saved.GetEntry().GetSnapshot()) == 0 {
			t.Error("a move hid writes that JetStream had lost")
		}
	}
}

func TestARestoreThatStopsAtAnyStepCanBeRunAgain(t *testing.T) {
	t.Parallel()
	old := newSite(t)
	start := old.end()
	old.fill()
	file := old.backup(true)
	old.open("later")
	other := old.backup(true)

	s := newSite(t)
	all := items(t, other)
	for n := range all {
		expect(t, s.restore(false, other, fileOf(t, all[:n]...)), "no trailer")
		expect(t, s.after(start), snapshot.ErrRestoring.Error())
		if _, _, err := s.Records.Create(t.Context(), &clusterpb.RoomRecord{Spec: spec("own")}, &clusterpb.Roster{}, nil); err == nil {
			t.Fatal("a room was created in a half-restored cluster")
		}
	}
	expect(t, s.Write(t.Context(), new(bytes.Buffer), false), "has not finished")
	expect(t, s.restore(false, other, file), "changed while")
	s.check(s.restore(false, file))
	if logs := cluster.Must(s.Logs.Rooms(t.Context()))(t); len(logs) != 2 || len(s.survey().Rooms) != 2 {
		t.Errorf("the logs are %v, and the rooms %v", logs, s.survey().Rooms)
	}
	expect(t, s.after(start), "[open/1 closed/1]")

	// As if it had stopped just before its last write, when readers may have had events.
	end := s.end()
	s.check(s.Records.NoteLoaded(t.Context(), cluster.Must(Check(bytes.NewReader(file)))(t).checksum))
	expect(t, s.restore(false, other), "holds another backup")
	s.check(s.restore(false, file))
	if s.end() != end || s.survey().Restoring {
		t.Error("the restore was not simply finished")
	}
	expect(t, s.restore(false, file), "has rooms (2)")
}

func TestOneRestoreRunsAtATimeAndNoneOverEvents(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	file := s.backup(false)
	s.check(s.Records.WithRestoreLock(t.Context(), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		expect(t, s.Records.WithRestoreLock(ctx, func(context.Context) error { return nil }), "another restore")
		return nil
	}))
	s.publish(&roomdv1.Event{Id: "gone/1"})
	if err := s.restore(false, file); !errors.Is(err, ErrNotEmpty) {
		t.Errorf("got %v", err)
	}
}

func TestWhatCannotBeReadIsReported(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, id := range []string{"sound", "corrupt", "missing", "forgotten"} {
		s.open(id)
	}
	raw := cluster.Must(nats.Connect(s.nats))(t)
	defer raw.Close()
	cluster.Must(raw.Request("roomd.room.corrupt", []byte("not an entry"), time.Minute))(t)
	s.publish(s.emit("sound"))
	cluster.Must(raw.Request("roomd.events", []byte{1, 0xff}, time.Minute))(t)
	s.publish(s.emit("sound"))
	s.check(s.Logs.Remove(t.Context(), "missing"))
	s.check(s.Records.Replace(t.Context(), "forgotten", s.survey().Rooms["forgotten"], nil))
	s.check(s.Records.PutDeployment(t.Context(), "probe", &clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{{Id: "0123456789abcdef"}}}))

	file := s.backup(false)
	reported := cluster.Must(Check(bytes.NewReader(file)))(t).Unreadable
	if len(reported) != 5 {
		t.Fatalf("got %q", reported)
	}
	for i, what := range []string{"build 0123456789abcdef of probe", "events up to", "room corrupt", "room forgotten", "room missing"} {
		expect(t, reported[i], what)
	}
	s = restored(t, file, false)
	expect(t, s.after(s.end().At(0)), "[sound/1 sound/2]")
	got := s.survey().Rooms
	if got["sound"].Closed() || got["corrupt"].Record.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_UNREADABLE {
		t.Errorf("the rooms are %v", got)
	}
}
