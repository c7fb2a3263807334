package rooms_test

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	released = clusterpb.EntryKind_ENTRY_KIND_RELEASED
	stopped  = clusterpb.EntryKind_ENTRY_KIND_STOPPED
)

func TestARoomNeitherTicksNorSendsBeforeItsClaimIsStored(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	changes := m.open()
	m.must(m.room.Begin(changes))
	m.stall()
	m.report, ann.wire = nil, nil
	ann.connect()
	m.run(5 * tick)
	equal(t, "the tick", m.game.tick, m.stored().GetTick())
	equal(t, "the bytes sent", len(ann.wire), 0)
	equal(t, "the report", m.report, nil)

	m.unstall()
	ann.receives("entered failover")
	equal(t, "the epoch", ann.entry.GetEpoch(), 2)
	equal(t, "the reported state", m.report.GetState(), clusterpb.ReportState_REPORT_STATE_RUNNING)
}

func TestNothingIsWrittenWhileNothingChanges(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann := m.seat("ann")[0]
		writes := m.writes
		ann.input(1, "move")
		m.run(100 * interval)
		equal(t, "the number of writes", m.writes, writes)
	})
}

func TestABusyRoomWritesOncePerIntervalAndLosesNoMore(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.does(entities(spawn("clock", nil, field("n", 0))))
	writes := m.writes
	for n := range 10 * int(interval/tick) {
		m.game.next = entities(set("clock", field("n", n)))
		m.run(tick)
		if lost := m.game.tick - m.stored().GetTick(); lost > uint64(interval/tick) {
			t.Fatalf("a failover would lose %d ticks, which is more than an interval", lost)
		}
	}
	equal(t, "the number of writes in 10 intervals", m.writes-writes, 10)
	m.move(ann)
	ann.sees("clock")
}

func TestARoomPlaysOnUnprotectedThenPausesThenRecovers(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	bob.drop()
	m.turn()
	m.room.WriteFailed()
	before := m.game.tick
	m.run(maxUnprotected - 2*tick)
	ann.receives("grace bob", "unprotected")
	equal(t, "the ticks run while unprotected", m.game.tick-before, uint64(maxUnprotected/tick)-2)

	m.run(2 * tick)
	ann.receives("paused")
	before = m.game.tick
	ann.send("add", 1)
	m.run(time.Hour)
	equal(t, "the tick after an hour's pause", m.game.tick, before)

	m.unstall()
	m.turn()
	ann.receives("protected", "result 1")
	equal(t, "the tick after the pause", m.game.tick, before+1)
	m.gameReceives("grace bob", "command ann 1")
}

func TestAWriteThatOnlyHangsCountsAsFailing(t *testing.T) {
	eachPace(t, func(_ *testing.T, m *match) {
		ann := m.seat("ann")[0]
		m.stall()
		m.join("bob")
		m.run(maxUnprotected - tick)
		ann.receives("unprotected")
		m.run(3 * tick)
		ann.receives("paused")
	})
}

func TestASessionResumesInAPausedRoomAndIsNotifiedOfThePause(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	ann.drop()
	m.run(time.Minute)
	ann.connect()
	ann.receives("entered reconnect")
	equal(t, "the protection", ann.entry.GetProtection(), roomdv1.Protection_PROTECTION_PAUSED)
}

func TestAReleaseLosesNothing(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("add", 1)
	m.does(entities(spawn("ball", nil, field("x", 1))))
	m.run(2 * tick)
	ann.send("add", 2)
	m.room.Stop(released)
	m.run(interval)
	m.endedAs(released, clusterpb.ReportState_REPORT_STATE_RELEASED)
	ann.receives("result 1", "durable 1")
	last := m.game.tick
	equal(t, "the last tick shown", ann.lastUpdate().GetTick(), last)

	m.move(ann)
	ann.receives("entered transfer", "result 1", "durable 1")
	ann.sees("ball")
	equal(t, "the first tick shown", ann.lastUpdate().GetTick(), last+1)
	equal(t, "the next command", ann.entry.GetNextCommand(), 2)
}

func TestAReleaseDoesNotBeginWhileWritesFail(t *testing.T) {
	m := newMatch(t)
	m.stall()
	m.join("ann")
	m.turn()
	m.room.WriteFailed()
	m.room.Stop(stopped)
	before := m.game.tick
	m.run(10 * tick)
	equal(t, "the ticks run meanwhile", m.game.tick-before, 10)

	m.unstall()
	m.endedAs(stopped, clusterpb.ReportState_REPORT_STATE_STOPPED)
	equal(t, "the stored tick", m.stored().GetTick(), m.game.tick)
}

func TestAPlayerWhoMissedAFailoverIsNotifiedAfterALaterTransfer(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.move(ann)
	m.turn()
	m.turn()
	m.room.Stop(released)
	m.run(0)
	m.move(ann, bob)
	ann.receives("entered failover", "entered transfer")
	bob.receives("entered failover")
}

func TestANoticeIsGivenOnceAndReportedWhenItsTimeIsOver(t *testing.T) {
	eachPace(t, func(t *testing.T, m *match) {
		ann := m.seat("ann")[0]
		notice := &roomdv1.Notice{Action: roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER, Left: m.log.GetSpec().GetType().GetNotice()}
		m.room.Notice(m.now, 7, notice)
		m.run(time.Second - tick)
		m.room.Notice(m.now, 7, notice)
		equal(t, "whether the notice is over", m.report.GetNoticeOver(), false)
		bob := m.join("bob")
		m.run(2 * tick)
		equal(t, "whether the notice is over", m.report.GetNoticeOver(), true)
		m.gameReceives("notice transfer", "join bob")
		ann.receives("notice transfer", "joined bob")
		bob.receives("entered joined", "notice transfer")

		m.room.Notice(m.now, 0, &roomdv1.Notice{Action: roomdv1.NoticeAction_NOTICE_ACTION_CANCEL})
		m.turn()
		ann.receives("notice cancel")
		equal(t, "the reported notice", m.report.GetNoticeId(), 0)
	})
}
