package rooms_test

import (
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestAJoinIsSaidOnlyOnceStored(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	bob := m.join("bob")
	m.turn()
	m.gameHears("join bob")
	ann.hears()
	equal(t, "the bytes sent to bob", len(bob.wire), 0)
	equal(t, "the number of reported seats", len(m.report.GetRoster().GetSeats()), 1)

	m.unstall()
	same(t, "the log seats", m.storedSeats(), "ann", "bob")
	ann.hears("joined bob")
	bob.hears("entered joined")
	equal(t, "the number of reported seats", len(m.report.GetRoster().GetSeats()), 2)
}

func TestAWriteCutBeforeAJoinDoesNotAnnounceIt(t *testing.T) {
	m := newMatch(t)
	m.stall()
	ann := m.join("ann")
	m.turn()
	bob := m.join("bob")
	m.turn()
	m.store()
	ann.hears("entered joined")
	bob.hears()
	equal(t, "the number of seats shown to ann", len(ann.entry.GetSeats()), 1)
}

func TestAJoinLostInAFailoverIsAskedAgain(t *testing.T) {
	m := newMatch(t)
	m.stall()
	ann := m.join("ann")
	m.turn()
	m.move(ann)
	m.turn()
	m.gameHears("join ann")
	ann.hears("entered joined")
}

func TestLeavingComesAfterItsCommandsAndIsSaidOnlyOnceStored(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	bob.send("add", 1)
	bob.leave()
	bob.send("add", 2)
	m.turn()
	m.gameHears("command bob 1", "left bob left")
	ann.hears()
	bob.hears("result 1")

	m.unstall()
	ann.hears("left bob left")
	bob.hears("durable 1", "ended left")
	same(t, "the log seats", m.storedSeats(), "ann")
}

func TestAKickIsSaidOnlyOnceStoredAndSkipsGrace(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.does(kick("bob"))
	ann.hears()
	bob.hears()

	m.unstall()
	m.run(2 * grace)
	ann.hears("left bob kicked")
	bob.hears("ended kicked")
	m.gameHears()
}

func TestAKickThatWasNeverStoredIsUndoneUnheard(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.does(kick("bob"))
	m.move(ann, bob)
	ann.hears("entered failover")
	bob.hears("entered failover")
}

func TestAnActorMayRejoinWhileItsLeaveWaitsForTheGame(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	bob.leave()
	again := m.join("bob")
	m.run(3 * tick)
	m.gameHears("left bob left", "join bob")
	ann.hears("left bob left", "joined bob")
	bob.hears("ended left")
	again.hears("entered joined")
}

func TestASecondDeviceTakesTheSeatAndTheFirstIsRefused(t *testing.T) {
	m := newMatch(t)
	phone, bob := m.pair()
	m.stall()
	laptop := m.join("ann")
	phone.input(1, "move")
	phone.send("add", 1)
	m.turn()
	phone.hears()
	laptop.hears()

	m.unstall()
	phone.hears("ended replaced")
	laptop.hears("entered joined")
	bob.hears()
	m.gameHears()
	same(t, "the game got the inputs", m.game.inputs)
	same(t, "the log seats", m.storedSeats(), "ann", "bob")

	m.move(phone, laptop, bob)
	phone.hears("ended replaced")
	laptop.hears("entered failover")
}

func TestANewSessionNumbersItsCommandsFromOne(t *testing.T) {
	m := newMatch(t)
	phone := m.seat("ann")[0]
	phone.send("add", 1, 2)
	m.turn()
	laptop := m.seat("ann")[0]
	laptop.send("add", 1)
	m.turn()
	same(t, "the ledger is", m.game.ledger, "ann1:1", "ann1:2", "ann2:1")
	equal(t, "the old session's last durable command", phone.durable, 2)
}

func TestClosingAnOldConnectionLeavesTheNewOneAlone(t *testing.T) {
	m := newMatch(t)
	old, bob := m.pair()
	fresh := old.twin()
	fresh.connect()
	old.hears("refused unavailable")
	old.drop()
	m.run(2 * grace)
	fresh.hears("entered reconnect")
	bob.hears()
	m.gameHears()
}

func TestAnOlderConnectionCannotDisplaceANewerOne(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	stale := ann.twin()
	ann.hello.Attempt += 5
	m.move(ann, stale)
	stale.hears("refused unavailable")
	ann.hears("entered failover")
}

func TestAResumeNeverTakesANewSeat(t *testing.T) {
	m := newMatch(t)
	stranger := m.newPlayer("ann")
	stranger.hello.Resume = true
	stranger.connect()
	m.turn()
	stranger.hears("ended expired")
	m.gameHears()
}

func TestPlayersAndSpectatorsEachHaveTheirOwnSeats(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 2 })
	ann, _, late := m.join("ann"), m.join("bob"), m.join("cy")
	late.hears("refused room_full")
	fan := m.watch("dee")
	m.watch("eve").hears("refused room_full")
	m.turn()
	same(t, "the log seats", m.storedSeats(), "ann", "bob", "dee")

	ann.drop()
	m.join("cy").hears("refused room_full")
	m.turn()
	m.forgetTalk()
	fan.input(1, "move")
	fan.send("add", 1)
	m.turn()
	fan.hears("rejected 1")
	m.gameHears()
	same(t, "the game got the inputs", m.game.inputs)
}

func TestAJoinThatTheGameRefusesHoldsNoSeat(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 1 })
	banned := m.join("banned")
	m.turn()
	banned.hears("refused refused")
	m.seat("ann")
	same(t, "the log seats", m.storedSeats(), "ann")
}

func TestAJoinerWhoGoesBeforeTheTurnIsNeverHeardOf(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 1 })
	m.join("ann").drop()
	m.join("bob")
	m.turn()
	m.gameHears("join bob")
}

func TestALockedRoomAdmitsOnlyReservedActorsAndItsOwn(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.reserved = []string{"bob"} })
	m.seat("ann")
	m.does(&roomdv1.Changes{Locked: new(true)})
	equal(t, "the reported lock", m.report.GetRoster().GetLocked(), true)
	m.move()
	m.join("cy").hears("refused room_locked")
	m.seat("ann", "bob")
}

func TestAReservationHoldsASeatForOneGraceWindow(t *testing.T) {
	m := newMatch(t, eventDriven, func(s *setup) { s.Capacity, s.reserved = 1, []string{"bob"} })
	m.run(grace - tick)
	m.join("ann").hears("refused room_full")
	m.run(tick)
	same(t, "the roster reserves", m.report.GetRoster().GetReserved())
	m.seat("ann")
}
