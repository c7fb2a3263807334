package recovery

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type fixture struct {
	*testing.T
	store *presence.Store
	logs  *snapshot.Store
	raw   *nats.Conn
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f, addr := fixture{T: t}, storetest.NATS(t).Addr()
	var errs [3]error
	f.store, errs[0] = presence.Connect(t.Context(), []string{storetest.Etcd(t).Addr()}, secure.Access{})
	f.logs, errs[1] = snapshot.Connect(t.Context(), []string{addr}, secure.Access{}, 1)
	f.raw, errs[2] = nats.Connect(addr)
	f.check(errors.Join(errs[:]...))
	t.Cleanup(func() { f.store.Close(); f.logs.Close(); f.raw.Close() })
	return f
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// log writes a room's log under an epoch, with one seat and state version 3.
func (f fixture) log(spec *clusterpb.Spec, epoch uint32) {
	first, err := rooms.First(spec, nil, nil, nil)
	f.check(errors.Join(err, f.logs.Create(f.Context(), first)))
	if epoch == 0 {
		return
	}
	_, err = f.logs.Claim(f.Context(), spec.GetId(), epoch, func(entry *clusterpb.Entry) (_ *clusterpb.Entry, err error) {
		entry.Kind = clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT
		entry.Snapshot, err = proto.Marshal(&clusterpb.Snapshot{
			State: &roomdv1.State{Schema: &roomdv1.Schema{Version: 3}}, Seats: []*clusterpb.StoredSeat{{Actor: "ann"}},
		})
		return entry, err
	})
	f.check(err)
}

func (f fixture) record(record *clusterpb.RoomRecord) {
	_, _, err := f.store.Create(f.Context(), record, &clusterpb.Roster{}, nil)
	f.check(err)
}

func (f fixture) run(options Options, want map[string]Action) map[string]*presence.Room {
	f.Helper()
	report, err := Run(f.Context(), f.store, f.logs, options)
	f.check(err)
	got := map[string]Action{}
	for _, room := range report.Rooms {
		got[room.ID] = room.Action
	}
	if !maps.Equal(got, want) {
		f.Fatalf("got %+v, want %v", report, want)
	}
	survey, err := f.store.Survey(f.Context())
	f.check(err)
	return survey.Rooms
}

func spec(id string) *clusterpb.Spec { return &clusterpb.Spec{Id: id} }

func TestEachKindOfRoomAndASecondRun(t *testing.T) {
	f := newFixture(t)
	ending := func(reason roomdv1.CloseReason) *roomdv1.Ending { return &roomdv1.Ending{Reason: reason} }
	f.log(spec("orphan"), 0)
	for _, id := range []string{"lost", "ahead", "behind", "closed", "corrupt"} {
		f.log(spec(id), 5)
	}
	f.record(&clusterpb.RoomRecord{Spec: spec("ahead"), Epoch: 9, Closing: ending(roomdv1.CloseReason_CLOSE_REASON_REQUESTED)})
	f.record(&clusterpb.RoomRecord{
		Spec: spec("behind"), Epoch: 2, WaitFor: "gone", Host: &clusterpb.HostRef{Name: "gone"},
		Closing: ending(roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST),
	})
	f.record(&clusterpb.RoomRecord{Spec: spec("closed"), Epoch: 5, Phase: roomdv1.Phase_PHASE_CLOSED})
	f.record(&clusterpb.RoomRecord{Spec: spec("corrupt"), Epoch: 5})
	newer := binary.BigEndian.AppendUint32(nil, crc32.Checksum([]byte{99}, crc32.MakeTable(crc32.Castagnoli)))
	for id, data := range map[string][]byte{"corrupt": []byte("not an entry"), "newer": append(newer, 99)} {
		_, err := f.raw.Request("roomd.room."+id, data, time.Minute)
		f.check(err)
	}

	want := map[string]Action{
		"orphan": Unchanged, "lost": Rebuilt, "ahead": Updated, "behind": Updated, "closed": Unchanged, "corrupt": Unreadable, "newer": Unreadable,
	}
	first := f.run(Options{}, want)
	for id, epoch := range map[string]uint32{"lost": 6, "ahead": 10, "behind": 6} {
		record := first[id].Record
		if record.GetEpoch() != epoch || record.GetHost() != nil || record.GetWaitFor() != "" || record.GetPhase() != roomdv1.Phase_PHASE_RECOVERING ||
			record.GetSchema().GetVersion() != 3 || len(first[id].Roster.GetSeats()) != 1 || (record.GetClosing() != nil) != (id == "ahead") {
			t.Errorf("room %s is %v with %v", id, record, first[id].Roster)
		}
		want[id] = Unchanged
	}
	if first["orphan"] != nil || first["newer"] != nil || !first["closed"].Closed() || first["corrupt"].Record.GetEpoch() != 5 {
		t.Errorf("a room that should be left alone was changed: %v", first)
	}
	for id, room := range f.run(Options{}, want) {
		if room.Revision != first[id].Revision {
			t.Errorf("the second run wrote room %s", id)
		}
	}
}

func TestTheNewerOfTwoRoomsKeepsTheirKey(t *testing.T) {
	f := newFixture(t)
	for i, id := range []string{"older", "newer"} {
		f.log(&clusterpb.Spec{Id: id, Key: "lobby", RequestId: "r", CreatedAt: timestamppb.New(time.Unix(int64(i), 0))}, 1)
	}
	got := f.run(Options{}, map[string]Action{"older": Rebuilt, "newer": Rebuilt})
	if older := got["older"].Record.GetSpec(); older.GetKey() != "" || older.GetRequestId() != "" {
		t.Errorf("the older room is %v", older)
	}
	for _, rival := range []*clusterpb.Spec{{Id: "third", Key: "lobby"}, {Id: "third", RequestId: "r"}} {
		if holder, _, err := f.store.Create(t.Context(), &clusterpb.RoomRecord{Spec: rival}, &clusterpb.Roster{}, nil); holder != "newer" {
			t.Errorf("%v met room %q: %v", rival, holder, err)
		}
	}
	f.run(Options{}, map[string]Action{"older": Unchanged, "newer": Unchanged})
}

func TestAnEmptyNATSEndsNoRoomUnlessTheLossIsAccepted(t *testing.T) {
	f := newFixture(t)
	f.record(&clusterpb.RoomRecord{Spec: spec("open")})
	if _, err := Run(t.Context(), f.store, f.logs, Options{Force: true}); !errors.Is(err, ErrWrongStore) {
		t.Errorf("got %v", err)
	}
	if f.run(Options{AcceptLoss: true, DryRun: true}, map[string]Action{"open": Lost})["open"].Closed() {
		t.Error("a dry run closed the room")
	}
	left := f.run(Options{AcceptLoss: true}, map[string]Action{"open": Lost})
	if record := left["open"].Record; record.GetEnding().GetReason() != roomdv1.CloseReason_CLOSE_REASON_UNREADABLE {
		t.Errorf("the room is %v", record)
	}
	f.run(Options{}, map[string]Action{"open": Unchanged})
}
