package rooms_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestASeenRoomHoldsViewsRepliesAndMessagesUntilTheyAreStored(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.stall()
	j.command(ann, 1, "add")
	changes := entities(spawn("card", nil, field("rank", 7)), spawn("deck", only(), field("top", 2)))
	changes.Messages = []*roomdv1.OutgoingMessage{{Message: &roomdv1.Message{Name: "dealt"}}}
	j.makes(changes)
	ann.receives()
	equal(t, "the entities shown", len(ann.changes), 0)
	equal(t, "the entry in flight", j.inFlight.GetKind(), changesEntry)

	j.unstallWrites()
	ann.receives("result 1", "message dealt", "durable 1")
	j.showsTheLog(ann, "card")
	equal(t, "the entities stored", len(j.stored().GetState().GetEntities()), 2)
}

func TestTicksThatPassDuringAWriteShareTheNext(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.stall()
	before := j.writes
	for _, id := range []string{"a", "b", "c", "d"} {
		j.makes(entities(spawn(id, nil)))
	}
	j.acknowledge()
	j.showsTheLog(ann, "a")
	j.unstallWrites()
	j.showsTheLog(ann, "a", "b", "c", "d")
	equal(t, "the number of writes", j.writes-before, 2)
}

func TestASeenRoomThatChangesNothingWritesNothing(t *testing.T) {
	for _, rate := range []uint32{0, 10} {
		j := newJournal(t, durabilitySeen, func(s *setup) { s.TickRate = rate })
		ann := j.enter("ann")
		j.command(ann, 1, "pay")
		j.wait(2 * tick)
		before := j.writes
		ann.input(1, "poke")
		j.wait(time.Minute)
		equal(t, "the number of writes", j.writes, before)
		equal(t, "never needing to be woken", j.room.Next(j.now).IsZero(), rate == 0)
	}
}

func TestTicksThatAreNotStoredAreNotShown(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.wait(time.Minute)
	ann.input(1, "poke")
	j.wait(2 * tick)
	before := ann.lastUpdate()
	equal(t, "the last input", before.GetLastInput(), 1)
	j.resume(ann)
	j.wait(2 * tick)
	if after := ann.lastUpdate(); !after.GetFull() || after.GetTick() < before.GetTick() || after.GetTimeMs() < before.GetTimeMs() {
		t.Fatalf("the view went from %v to %v", before, after)
	}
}

func TestSnapshotsRollTheLogUp(t *testing.T) {
	for _, c := range []struct {
		name          string
		interval      int64
		bytes, atMost int
	}{{"by the interval", 1, 1, 11}, {"by count", 3600, 1, 65}, {"by size", 3600, 300 << 10, 6}} {
		t.Run(c.name, func(t *testing.T) {
			j := newJournal(t, durabilitySeen, func(s *setup) { s.SnapshotInterval.Seconds = c.interval })
			j.makes(entities(spawn("thing", only())))
			longest := 0
			for i := range 2 * c.atMost {
				j.makes(entities(set("thing", field("x", fmt.Sprint(i, strings.Repeat(string(rune('a'+i%26)), c.bytes))))))
				longest = max(longest, len(j.entries))
			}
			if longest < 3 || longest > c.atMost {
				t.Fatalf("the log grew to %d entries, want from 3 to %d", longest, c.atMost)
			}
		})
	}
}

func TestASeenRoomStandsStillWhileItsWritesFail(t *testing.T) {
	for name, fail := range map[string]func(*journal){
		"a failed write": func(j *journal) { j.room.WriteFailed() },
		"a slow write":   func(j *journal) { j.wait(time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			j := newJournal(t, durabilitySeen)
			ann := j.enter("ann")
			j.stall()
			j.makes(entities(spawn("a", nil)))
			fail(j)
			j.wait(0)
			stoppedAt := j.game.tick
			j.command(ann, 1, "add")
			j.wait(time.Hour)
			ann.receives("paused")
			equal(t, "the game's tick", j.game.tick, stoppedAt)

			j.unstallWrites()
			j.wait(2 * tick)
			ann.receives("protected", "result 1", "durable 1")
			j.showsTheLog(ann, "a")
			if clock := time.Duration(j.stored().GetTimeUs()) * time.Microsecond; clock > time.Minute {
				t.Fatalf("the room's clock ran on to %s", clock)
			}
		})
	}
}

func TestAPlayerWhoReturnsDuringAPauseIsNotifiedOfItsEnd(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.stall()
	j.makes(entities(spawn("a", nil)))
	j.makes(entities(spawn("b", nil)))
	j.room.WriteFailed()
	ann.drop()
	j.connect(ann)
	j.wait(time.Second)
	j.unstallWrites()
	j.wait(time.Second)
	j.showsTheLog(ann, "a", "b")
	since := ann.received[slices.Index(ann.received, "entered reconnect"):]
	if ann.entry.GetProtection() != roomdv1.Protection_PROTECTION_PROTECTED && !slices.Contains(since, "protected") {
		t.Fatalf("ann entered a room that is %s, and then received only %q", ann.entry.GetProtection(), since)
	}
}

func TestASeenRoomStopsTickingWhenItsBacklogFills(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.stall()
	j.makes(entities(spawn("big", nil, field("x", make([]byte, limits.HeldOutput)))))
	stoppedAt := j.game.tick
	j.wait(5 * tick)
	equal(t, "the game's tick", j.game.tick, stoppedAt)
	j.unstallWrites()
	j.wait(2 * tick)
	j.showsTheLog(ann, "big")
	equal(t, "ticking again", j.game.tick > stoppedAt, true)
}

func TestAFailedGameLosesOnlyWhatNobodySaw(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.makes(entities(spawn("stored", nil)))
	j.stall()
	j.makes(entities(spawn("in flight", nil)))
	j.makes(&roomdv1.Changes{Entities: []*roomdv1.EntityChange{spawn("discarded", nil)}, Emit: []*roomdv1.Emit{{Name: "prize"}}})
	j.command(ann, 1, "panic")
	j.wait(2 * tick)
	j.unstallWrites()
	j.endedAs(clusterpb.EntryKind_ENTRY_KIND_FAILED, clusterpb.ReportState_REPORT_STATE_FAILED)
	j.showsTheLog(ann, "in flight", "stored")
	j.resume(ann)
	j.wait(2 * tick)
	j.showsTheLog(ann, "in flight", "stored")
	same(t, "the event stream has", j.streamed())
}

func runByServer(s *setup) {
	s.Authority, s.AuthorityGrace = roomdv1.Authority_AUTHORITY_EXTERNAL, durationpb.New(grace)
}

// handTo gives the room to an external authority, which answers the offer.
func (j *journal) handTo(accept *roomdv1.Accept) {
	j.t.Helper()
	j.open()
	j.server = &remoteServer{conn: j.newConn()}
	j.must(j.room.Delegate(&clusterpb.Grant{Id: j.epoch, Authority: "server", Secret: []byte("secret")}))
	j.wait(0)
	j.room.Attach(j.now, j.server.conn, &clusterpb.Attach{Grant: j.epoch, Attempt: 1})
	j.wait(0)
	offer := j.server.frames[0].GetOffer()
	accept.Offer, accept.Changes = offer.GetId(), &roomdv1.Changes{State: proto.CloneOf(offer.GetStart().GetState())}
	j.room.Bind(j.now, j.server.conn, &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Accept{Accept: accept}})
	j.wait(0)
}

// serverMakes has the external authority answer the turns of the next two ticks with these changes.
func (j *journal) serverMakes(changes *roomdv1.Changes) {
	j.t.Helper()
	j.wait(2 * tick)
	for _, frame := range j.server.frames {
		changes.Tick = max(changes.GetTick(), frame.GetTurn().GetTick())
		for _, event := range frame.GetTurn().GetEvents() {
			changes.Handled = event.GetId()
		}
	}
	j.room.Bind(j.now, j.server.conn, &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Changes{Changes: changes}})
	j.wait(0)
}

func TestSeenHoldsForAnExternalAuthority(t *testing.T) {
	j := newJournal(t, durabilitySeen, runByServer)
	j.handTo(new(roomdv1.Accept))
	ann := j.connect(j.newPlayer("ann"))
	j.serverMakes(entities(spawn("table", nil)))
	j.showsTheLog(ann, "table")
	j.forgetReceived()

	j.stall()
	j.command(ann, 1, "add")
	changes := entities(spawn("hand", only("ann")), spawn("deck", only()))
	changes.Emit = []*roomdv1.Emit{{Counter: 1, Name: "dealt"}}
	j.serverMakes(changes)
	ann.receives()
	j.showsTheLog(ann, "table")
	same(t, "the event stream has", j.streamed())

	j.unstallWrites()
	ann.receives("result 1", "durable 1")
	j.showsTheLog(ann, "hand", "table")
	equal(t, "the entities stored", len(j.stored().GetState().GetEntities()), 3)
	j.serverMakes(&roomdv1.Changes{Emit: []*roomdv1.Emit{{Counter: 1, Name: "dealt"}, {Counter: 2, Name: "won"}}})
	same(t, "the event stream has", j.streamed(), "room/1 dealt", "room/2 won")
}

func TestSeenIsRefusedToAnAuthorityWhoseChangesBypassTheLog(t *testing.T) {
	for name, accept := range map[string]*roomdv1.Accept{"saves when due": {SavesWhenDue: true}, "has an address": {Address: "127.0.0.1:7777"}} {
		t.Run(name, func(t *testing.T) {
			j := newJournal(t, durabilitySeen, runByServer)
			j.handTo(accept)
			j.endedAs(released, clusterpb.ReportState_REPORT_STATE_RELEASED)
			equal(t, "the grant", j.report.GetGrantState(), clusterpb.GrantState_GRANT_STATE_DECLINED)
			if why := j.server.frames[len(j.server.frames)-1].GetRevoked().GetDetail(); !strings.Contains(why, "durability: seen") {
				t.Fatalf("the authority was sent %q", why)
			}
		})
	}
}

func TestACountdownReadsTrueAfterAReconnect(t *testing.T) {
	j := newJournal(t, durabilitySeen)
	ann := j.enter("ann")
	j.wait(time.Minute)
	ann.hangUp()
	j.connect(ann)
	j.wait(2 * tick)
	if view := ann.lastUpdate(); !view.GetFull() || view.GetTimeMs() < 60_000 {
		t.Fatalf("after a minute, a new connection is shown %v", view)
	}
}
