package rooms_test

import (
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func wireOf(m proto.Message) []byte {
	data, _ := proto.Marshal(m)
	return data
}

var fuzzedFields = []*roomdv1.Field{{Name: "x", Value: []byte{1}}}

func FuzzDeltasReplayAlikeTogetherOrInTurn(f *testing.F) {
	frame := &clusterpb.Snapshot{Tick: 2, State: &roomdv1.State{}, Outbox: []*roomdv1.Emit{{Counter: 1}}}
	f.Add(wireOf(&clusterpb.Delta{Frame: frame, Blob: []byte{1}, Entities: []*roomdv1.EntityChange{{Id: "b", Kind: "k", Fields: fuzzedFields}}}),
		wireOf(&clusterpb.Delta{Frame: frame, Removed: []string{"a"}, Entities: []*roomdv1.EntityChange{{Id: "b", Fields: fuzzedFields}}}))
	base := &clusterpb.Entry{Snapshot: wireOf(&clusterpb.Snapshot{State: &roomdv1.State{Entities: []*roomdv1.Entity{{Id: "a", Kind: "k", Fields: fuzzedFields}}}})}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		changes := []*clusterpb.Entry{{Delta: first}, {Delta: second}}
		together, err := rooms.Replay(base, changes)
		inTurn, other := rooms.Replay(base, changes[:1])
		if other == nil {
			inTurn, other = rooms.Replay(inTurn, changes[1:])
		}
		if (err == nil) != (other == nil) {
			t.Fatalf("together: %v; in turn: %v", err, other)
		} else if err != nil {
			return
		}
		one, err := rooms.Export(together, 1)
		two, other := rooms.Export(inTurn, 1)
		if err != nil || other != nil || !proto.Equal(one, two) {
			t.Fatalf("together: %v, %v; in turn: %v, %v", one, err, two, other)
		}
	})
}

func FuzzASnapshotThatOpensIsStoredAgain(f *testing.F) {
	seed := newMatch(f)
	ann, _ := seed.pair()
	ann.send("add", 1, 2)
	seed.run(2 * interval)
	f.Add(seed.log.GetSnapshot())
	f.Fuzz(func(t *testing.T, snapshot []byte) {
		room, err := rooms.Open(&clusterpb.Entry{Kind: seed.log.GetKind(), Spec: seed.log.GetSpec(), Snapshot: snapshot}, 2)
		if err != nil {
			return
		}
		start := room.Start()
		if room.Begin(&roomdv1.Changes{State: &roomdv1.State{}}) != nil {
			return
		}
		claim, err := rooms.Export(room.Cut(seed.now), 2)
		if err != nil || len(claim.GetSeats()) != len(start.GetSeats()) {
			t.Fatalf("a room with the seats %v is stored as %v: %v", start.GetSeats(), claim, err)
		}
	})
}

// An authority may be a player, so nothing that it sends can be trusted.
func FuzzAnAuthorityLeavesALogThatOpens(f *testing.F) {
	spawn := []*roomdv1.EntityChange{{Id: "a", Kind: "k", Fields: fuzzedFields}}
	for _, changes := range []*roomdv1.Changes{
		{Tick: 1, Entities: spawn, Blob: []byte{1}},
		{Kicks: []*roomdv1.Kick{{Actor: "bob"}}},
		{State: &roomdv1.State{Entities: []*roomdv1.Entity{{Id: "a", Kind: "k", Fields: fuzzedFields}}}},
		{Close: &roomdv1.Ending{Result: []byte{1}}},
	} {
		f.Add(wireOf(changesFrame(changes)), false)
		f.Add(wireOf(changesFrame(changes)), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, inAnswer bool) {
		req := new(roomdv1.BindRequest)
		if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, req) != nil {
			return
		}
		b, ann, _ := served(t)
		if b.send(ann, 1); inAnswer && req.GetChanges() != nil {
			b.far.tamper = func(changes *roomdv1.Changes) { proto.Merge(changes, req.GetChanges()) }
		} else {
			b.sendUp(req)
		}
		b.run(interval + tick) // the players check each update against their views
		stored, err := rooms.Export(b.log, b.epoch)
		if err != nil || len(stored.GetSeats()) > 2 {
			t.Fatalf("the log holds %v: %v", stored, err)
		}
	})
}

func FuzzOnlyTheIssuedTicketIsRedeemed(f *testing.F) {
	f.Add([]byte{}, 32, "1")
	f.Add([]byte{0, 1}, 32, "1")
	f.Add([]byte{}, 0, "")
	f.Fuzz(func(t *testing.T, flips []byte, length int, request string) {
		b := newBound(t)
		b.address = "udp://here"
		b.attach()
		ann := b.join("ann")
		b.run(2 * tick)
		issued := regexp.MustCompile(`[0-9a-f]{32}`).FindString(strings.Join(ann.received, " "))
		shown := []byte(issued + issued)[:uint(length)%64]
		for i := range min(len(flips), len(shown)) {
			shown[i] ^= flips[i]
		}
		request = strings.ToValidUTF8(request, "")
		b.sendUp(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Redeem{Redeem: &roomdv1.Redeem{Ticket: string(shown), RequestId: request}}})
		b.run(interval)
		want := string(shown) == issued && request != "" && len(request) <= 256
		if len(b.far.received) != 2 || (b.far.received[1] == "redeemed: ann") != want {
			t.Fatalf("for %q in place of %q the authority received %q", shown, issued, b.far.received)
		}
	})
}
