package rooms_test

import (
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestAJoinIsSentOnlyOnceStored(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	bob := m.join("bob")
	m.turn()
	m.gameReceives("join bob")
	ann.receives()
	equal(t, "the bytes sent to bob", len(bob.wire), 0)
	equal(t, "the number of reported seats", len(m.report.GetRoster().GetSeats()), 1)

	m.unstall()
	same(t, "the log seats", m.storedSeats(), "ann", "bob")
	ann.receives("joined bob")
	bob.receives("entered joined")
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
	ann.receives("entered joined")
	bob.receives()
	equal(t, "the number of seats shown to ann", len(ann.entry.GetSeats()), 1)
}

func TestAJoinLostInAFailoverIsAskedAgain(t *testing.T) {
	m := newMatch(t)
	m.stall()
	ann := m.join("ann")
	m.turn()
	m.move(ann)
	m.turn()
	m.gameReceives("join ann")
	ann.receives("entered joined")
}

func TestLeavingComesAfterItsCommandsAndIsSentOnlyOnceStored(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	bob.send("add", 1)
	bob.leave()
	bob.send("add", 2)
	m.turn()
	m.gameReceives("command bob 1", "left bob left")
	ann.receives()
	bob.receives("result 1")

	m.unstall()
	ann.receives("left bob left")
	bob.receives("durable 1", "ended left")
	same(t, "the log seats", m.storedSeats(), "ann")
}

func TestAKickIsSentOnlyOnceStoredAndSkipsGrace(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.does(kick("bob"))
	ann.receives()
	bob.receives()

	m.unstall()
	m.run(2 * grace)
	ann.receives("left bob kicked")
	bob.receives("ended kicked")
	m.gameReceives()
}

func TestAKickThatWasNeverStoredIsUndoneUnannounced(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.stall()
	m.does(kick("bob"))
	m.move(ann, bob)
	ann.receives("entered failover")
	bob.receives("entered failover")
}

func TestAnActorMayRejoinWhileItsLeaveWaitsForTheGame(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	bob.leave()
	again := m.join("bob")
	m.run(3 * tick)
	m.gameReceives("left bob left", "join bob")
	ann.receives("left bob left", "joined bob")
	bob.receives("ended left")
	again.receives("entered joined")
}

func TestASecondDeviceTakesTheSeatAndTheFirstIsRefused(t *testing.T) {
	m := newMatch(t)
	phone, bob := m.pair()
	m.stall()
	laptop := m.join("ann")
	phone.input(1, "move")
	phone.send("add", 1)
	m.turn()
	phone.receives()
	laptop.receives()

	m.unstall()
	phone.receives("ended replaced")
	laptop.receives("entered joined")
	bob.receives()
	m.gameReceives()
	same(t, "the game got the inputs", m.game.inputs)
	same(t, "the log seats", m.storedSeats(), "ann", "bob")

	m.move(phone, laptop, bob)
	phone.receives("ended replaced")
	laptop.receives("entered failover")
}

func TestAHelloThatArrivesAfterItsSessionHasEndedTakesNoSeat(t *testing.T) {
	m := newMatch(t)
	join := func(session string) *player {
		p := m.newPlayer("ann")
		p.hello.Session = session
		p.connect()
		m.turn()
		return p
	}
	join("phone#2").leave()
	m.turn()
	m.forgetReceived()
	join("phone#2").receives("ended left")
	join("phone#1").receives("ended replaced")
	m.gameReceives()

	join("phone#3")
	join("laptop#1")
	m.forgetReceived()
	join("phone#3").receives("ended replaced")

	// A client that never heard of its seat is still trying to join.
	join("laptop#1").drop()
	m.run(2 * grace)
	m.turn()
	same(t, "the log seats", m.storedSeats())
	join("laptop#1")
	same(t, "the log seats", m.storedSeats(), "ann")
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
	old.receives("refused unavailable")
	old.drop()
	m.run(2 * grace)
	fresh.receives("entered reconnect")
	bob.receives()
	m.gameReceives()
}

func TestAnOlderConnectionCannotDisplaceANewerOne(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	stale := ann.twin()
	ann.hello.Attempt += 5
	m.move(ann, stale)
	stale.receives("refused unavailable")
	ann.receives("entered failover")
}

func TestAResumeNeverTakesANewSeat(t *testing.T) {
	m := newMatch(t)
	unknown := m.newPlayer("ann")
	unknown.hello.Resume = true
	unknown.connect()
	m.turn()
	unknown.receives("ended expired")
	m.gameReceives()
}

func TestPlayersAndSpectatorsEachHaveTheirOwnSeats(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 2 })
	ann, _, late := m.join("ann"), m.join("bob"), m.join("cy")
	late.receives("refused room_full")
	fan := m.watch("dee")
	m.watch("eve").receives("refused room_full")
	m.turn()
	same(t, "the log seats", m.storedSeats(), "ann", "bob", "dee")

	ann.drop()
	m.join("cy").receives("refused room_full")
	m.turn()
	m.forgetReceived()
	fan.input(1, "move")
	fan.send("add", 1)
	m.turn()
	fan.receives("rejected 1")
	m.gameReceives()
	same(t, "the game got the inputs", m.game.inputs)
}

func TestAJoinThatTheGameRefusesHoldsNoSeat(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 1 })
	banned := m.join("banned")
	m.turn()
	banned.receives("refused refused")
	m.seat("ann")
	same(t, "the log seats", m.storedSeats(), "ann")
}

func TestAJoinerWhoGoesBeforeTheTurnIsNeverAnnounced(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.Capacity = 1 })
	m.join("ann").drop()
	m.join("bob")
	m.turn()
	m.gameReceives("join bob")
}

func TestALockedRoomAdmitsOnlyReservedActorsAndItsOwn(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.reserved = []string{"bob"} })
	m.seat("ann")
	m.does(&roomdv1.Changes{Locked: new(true)})
	equal(t, "the reported lock", m.report.GetRoster().GetLocked(), true)
	m.move()
	m.join("cy").receives("refused room_locked")
	m.seat("ann", "bob")
}

func TestAReservationHoldsASeatForOneGraceWindow(t *testing.T) {
	m := newMatch(t, eventDriven, func(s *setup) { s.Capacity, s.reserved = 1, []string{"bob"} })
	m.run(grace - tick)
	m.join("ann").receives("refused room_full")
	m.run(tick)
	same(t, "the roster reserves", m.report.GetRoster().GetReserved())
	m.seat("ann")
}
