package rooms_test

import (
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// eachPace runs a test on a room that ticks, and on one that runs only on events.
func eachPace(t *testing.T, test func(*testing.T, *match), options ...func(*setup)) {
	t.Run("ticking", func(t *testing.T) { test(t, newMatch(t, options...)) })
	t.Run("event driven", func(t *testing.T) { test(t, newMatch(t, append(options, eventDriven)...)) })
}

func TestAPlayerWhoReturnsInTimeKeepsTheSeat(t *testing.T) {
	eachPace(t, func(_ *testing.T, m *match) {
		ann, bob := m.pair()
		bob.drop()
		m.run(grace - tick)
		ann.receives("grace bob")
		bob.connect()
		m.run(2 * grace)
		bob.receives("entered reconnect", "returned bob")
		ann.receives("returned bob")
		m.gameReceives("grace bob", "returned bob")
	})
}

func TestAnExpiredWindowIsSentOnlyOnceStoredAndLeavesOnce(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann, bob := m.pair()
		bob.drop()
		m.run(grace - tick)
		m.gameReceives("grace bob")
		m.stall()
		m.run(2 * tick)
		m.gameReceives("expired bob", "left bob expired")
		bob.connect()
		ann.receives("grace bob")
		bob.receives()

		m.unstall()
		m.run(2 * grace)
		ann.receives("expired bob", "left bob expired")
		bob.receives("ended expired")
		m.gameReceives()
		same(t, "the log seats", m.storedSeats(), "ann")
	})
}

func TestResumingBetweenTwoTurnsNeedsNoWriteAndIsNotAnnounced(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	writes := m.writes
	for range 500 {
		bob.drop()
		bob.connect()
		bob.receives("entered reconnect")
	}
	m.run(2 * grace)
	ann.receives()
	m.gameReceives()
	equal(t, "the number of writes", m.writes, writes)
}

func TestGraceStandsStillWithNoAuthorityAndAFailoverDoesNotRestartIt(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann, bob := m.pair()
		bob.drop()
		m.run(3*time.Second + 2*tick)
		m.now = m.now.Add(time.Hour)
		m.move(ann)
		equal(t, "whether bob is shown in grace", ann.entry.GetSeats()[1].GetInGrace(), true)
		m.run(grace - 3*time.Second - 3*tick)
		m.gameReceives()
		m.run(interval)
		m.gameReceives("expired bob", "left bob expired")
	})
}

func TestAPlayerMissingAfterAFailoverGetsAWholeWindow(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann, _ := m.pair()
		m.move(ann)
		m.run(900 * time.Millisecond)
		ann.receives("entered failover")
		m.run(grace - time.Second)
		ann.receives("grace bob")
		m.run(time.Second)
		ann.receives("expired bob", "left bob expired")
	})
}

func TestSeatsHoldThroughAFailoverEvenWithNoGrace(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Grace.Seconds = 0 })
	ann, bob := m.pair()
	m.move(ann)
	m.run(500 * time.Millisecond)
	bob.connect()
	m.run(grace)
	bob.receives("entered failover")
	m.gameReceives()
}

func TestOnlyAPlayersExpiryClosesARoomThatSaysSo(t *testing.T) {
	closeRoom := func(s *setup) { s.OnGraceEnd = roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM }
	eachPace(t, func(t *testing.T, m *match) {
		fan := m.watch("cy")
		ann, bob := m.pair()
		fan.drop()
		m.run(2 * grace)
		ann.receives("grace cy", "expired cy", "left cy expired")

		bob.drop()
		m.run(2 * grace)
		m.closedAs(roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED)
		equal(t, "the reason given to ann", ann.ending.GetReason(), roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED)
	}, closeRoom)
}

func TestAFrozenHostDoesNotRunOutGrace(t *testing.T) {
	eachPace(t, func(_ *testing.T, m *match) {
		_, bob := m.pair()
		bob.drop()
		m.turn()
		m.now = m.now.Add(time.Hour)
		m.turn()
		m.gameReceives("grace bob")
	})
}

func TestASuspendedRoomDoesNotRunOutGraceOrWrite(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		_, bob := m.pair()
		bob.drop()
		m.turn()
		m.room.Suspend(m.now, true)
		writes := m.writes
		m.run(time.Hour)
		equal(t, "the number of writes", m.writes, writes)
		m.room.Suspend(m.now, false)
		m.run(grace - 3*tick)
		m.gameReceives("grace bob")
		m.run(4 * tick)
		m.gameReceives("expired bob", "left bob expired")
	})
}

func TestAReturnThatTheGameHasYetToHearOfHoldsThroughAMove(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	bob.drop()
	m.run(grace - 2*tick)
	bob.connect()
	m.room.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED)
	m.run(0)
	equal(t, "whether the window is stored", m.stored().GetSeats()[1].GraceEndsUs != nil, true)
	m.move(ann)
	m.run(time.Second)
	bob.connect()
	m.run(interval)
	equal(t, "whether bob has a seat", slices.Contains(m.storedSeats(), "bob"), true)
}

func TestAReturnJustBeforeATransferEarnsAWholeNewWindow(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	bob.drop()
	m.run(interval)
	bob.connect()
	m.room.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED) // before the game has heard of the return
	m.step()
	m.move(ann)
	m.run(grace - 2*tick)
	equal(t, "whether bob has a seat", slices.Contains(m.storedSeats(), "bob"), true)
}
