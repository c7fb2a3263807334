package rooms_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const requested = roomdv1.CloseReason_CLOSE_REASON_REQUESTED

func (m *match) failed() {
	m.t.Helper()
	m.endedAs(clusterpb.EntryKind_ENTRY_KIND_FAILED, clusterpb.ReportState_REPORT_STATE_FAILED)
}

func TestACloseIsSentOnlyOnceStoredWithOneReasonAndResult(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	ann.send("add", 1)
	m.does(&roomdv1.Changes{Close: &roomdv1.Ending{Result: value("ann won")}})
	m.room.Close(&roomdv1.Ending{Reason: requested})
	m.room.Stop(released)
	late := m.join("bob")
	m.turn()
	ann.receives("result 1")
	late.receives()

	m.unstall()
	m.closedAs(roomdv1.CloseReason_CLOSE_REASON_FINISHED)
	ann.receives("durable 1", "ended room_closed")
	late.receives("refused room_closed")
	equal(t, "the result", string(ann.ending.GetResult()), string(value("ann won")))
	equal(t, "the next waking", m.room.Next(m.now), time.Time{})
}

func TestAReturnWhileTheTombstoneIsBeingWrittenLeavesNoWorkDue(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	m.does(&roomdv1.Changes{Close: new(roomdv1.Ending)})
	ann.drop()
	ann.connect()
	m.room.Turn(m.now)
	equal(t, "whether the host may sleep", m.room.Next(m.now).After(m.now), true)
}

func TestTheGameSetsTheResultWhenThePlatformCloses(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann := m.seat("ann")[0]
		m.room.Close(&roomdv1.Ending{Reason: requested})
		m.room.Close(&roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_EMPTY})
		m.turn()
		m.closedAs(requested)
		m.gameReceives("notice close", "closing requested")
		ann.receives("notice close", "ended room_closed")
		equal(t, "the result", string(ann.ending.GetResult()), string(value("final result")))
	})
}

func TestAGameMayRefuseANewRoom(t *testing.T) {
	m := newMatch(t)
	m.log.Kind = clusterpb.EntryKind_ENTRY_KIND_CREATED
	changes := m.open()
	changes.Close = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_REFUSED}
	m.must(m.room.Begin(changes))
	m.run(0)
	m.closedAs(roomdv1.CloseReason_CLOSE_REASON_REFUSED)
}

func TestARoomClosesOnceItHasHadNoPlayerForItsEmptyTimeout(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		m.watch("fan")
		ann := m.seat("ann")[0]
		m.run(2 * emptyTimeout)
		ann.leave()
		m.run(emptyTimeout - tick)
		equal(t, "whether the room is done", m.room.Done(), false)
		m.run(3 * tick)
		m.closedAs(roomdv1.CloseReason_CLOSE_REASON_EMPTY)
	})
}

func TestMaxLifetimeWarnsThenClosesAndAFailoverAddsNothing(t *testing.T) {
	eachPace(t, func(_ *testing.T, m *match) {
		ann := m.seat("ann")[0]
		m.now = m.now.Add(50 * time.Second)
		m.move(ann)
		m.run(9*time.Second + tick)
		ann.receives("entered failover", "notice close")
		m.run(time.Second)
		m.closedAs(roomdv1.CloseReason_CLOSE_REASON_MAX_LIFETIME)
	}, func(s *setup) { s.MaxLifetime = durationpb.New(time.Minute) })
}

func TestACommandThatFailsTheGameIsRejectedWhenItComesAgain(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("add", 1)
	m.does(entities(spawn("unsaved", nil, field("x", 1))))
	ann.send("panic", 2)
	m.turn()
	m.failed()
	ann.receives("result 1")

	m.move(ann)
	ann.sees()
	ann.send("add", 1)
	ann.send("panic", 2)
	ann.send("add", 3)
	m.turn()
	ann.receives("entered failover", "result 1", "rejected 2", "result 3")
	same(t, "the ledger is", m.game.ledger, "ann1:1", "ann1:3")
}

func TestAFailureSendsNothingThatItDiscards(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.join("cy")
	m.turn()
	m.does(kick("bob"))
	ann.send("panic", 1)
	m.turn()
	m.unstall()
	m.failed()
	ann.receives("joined cy")
	bob.receives()
	same(t, "the log seats", m.storedSeats(), "ann", "bob", "cy")
}

func TestChangesThatBreakARuleFailTheGameAndAreNeitherShownNorStored(t *testing.T) {
	for cause, changes := range map[string]*roomdv1.Changes{
		"no such entity":  entities(set("absent", field("x", 1))),
		"the id is taken": entities(spawn("twin", nil), spawn("twin", nil)),
		"not valid UTF-8": entities(spawn("hand", only("\xff"))),
		"not one CBOR":    entities(spawn("ball", nil, &roomdv1.Field{Name: "x", Value: []byte{0x82, 0x01}})),
		"declared state":  {Blob: make([]byte, limits.WithMargin(limits.State)+1)},
		"timer's name":    {SetTimers: []*roomdv1.Timer{{}}},
		"message's name":  {Messages: []*roomdv1.OutgoingMessage{{}}},
		"property":        {Properties: &roomdv1.Properties{Values: map[string]string{"map": "\xff"}}},
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMatch(t)
			ann := m.seat("ann")[0]
			ann.wire = nil
			changes.Entities = append([]*roomdv1.EntityChange{spawn("fine", nil)}, changes.Entities...)
			m.does(changes)
			m.failed()
			if !strings.Contains(m.report.GetCause(), cause) {
				t.Fatalf("the reported cause is %q", m.report.GetCause())
			}
			equal(t, "the bytes sent", len(ann.wire), 0)
			equal(t, "the number of stored entities", len(m.stored().GetState().GetEntities()), 0)
		})
	}
}

func TestAJoinThatFailsTheGameIsRefused(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	poison := m.join("poison")
	m.turn()
	m.failed()
	poison.receives("refused refused")
	ann.receives()
}

func TestAResumeIsNotSentAKickThatAFailureDiscarded(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.join("cy")
	m.turn()
	m.does(kick("bob"))
	ann.send("panic", 1)
	m.turn()
	bob.drop()
	bob.connect()
	m.unstall()
	bob.receives()
	m.move(ann, bob)
	m.run(interval)
	bob.receives("entered failover")
}

func TestAJoinBehindACloseNeverReachesTheGame(t *testing.T) {
	m := newMatch(t)
	m.room.Close(&roomdv1.Ending{Reason: requested})
	late := m.join("ann")
	m.turn()
	m.gameReceives("notice close", "closing requested")
	late.receives("refused room_closed")
}
