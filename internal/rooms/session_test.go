package rooms_test

import (
	"fmt"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestOnlyTheNextCommandIsApplied(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("add", 0, 1, 1, 3)
	ann.receives("expected 2")
	ann.send("add", 2, 3, 2)
	m.turn()
	ann.send("add", 1, 3)
	m.turn()
	ann.receives("result 1", "result 2", "result 3")
	same(t, "the ledger is", m.game.ledger, "ann1:1", "ann1:2", "ann1:3")
}

func TestARejectedCommandUsesItsNumber(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("cheat", 1)
	m.run(interval)
	ann.receives("rejected 1", "durable 1")
	m.move(ann)
	ann.send("add", 1, 2)
	m.turn()
	same(t, "the ledger is", m.game.ledger, "ann1:2")
}

func TestOnlyCommandsInAStoredEntryAreDurable(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.stall()
	ann.send("add", 1)
	m.run(interval)
	ann.send("add", 2)
	m.turn()
	ann.receives("result 1", "result 2")
	m.store()
	ann.receives("durable 1")
}

func TestAFailoverAsksAgainForWhatWasNotStored(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("add", 1)
	m.run(interval)
	m.stall()
	ann.send("add", 2)
	m.turn()
	ann.receives("result 1", "durable 1", "result 2")

	m.move(ann)
	ann.receives("entered failover", "result 1", "durable 1")
	equal(t, "the next command", ann.entry.GetNextCommand(), 2)
	ann.send("add", 1, 2)
	m.turn()
	same(t, "the ledger is", m.game.ledger, "ann1:1", "ann1:2")
}

func TestAResumeRepeatsTheResultsThatTheClientMayLack(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	ann.send("add", 1, 2)
	m.turn()
	m.room.Command(ann.conn, &roomdv1.Command{Seq: 3, Name: "add", Answered: 1})
	ann.receives("result 1", "result 2")
	ann.drop()
	ann.connect()
	equal(t, "the next command", ann.entry.GetNextCommand(), 4)
	m.turn()
	ann.receives("entered reconnect", "result 2", "result 3")
}

func TestTooManyPendingCommandsCostTheConnectionAndNotTheSeat(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	for seq := range uint64(limits.PendingCommands + 1) {
		ann.send("add", seq+1)
	}
	ann.receives("refused limit")
	m.turn()
	ann.connect()
	equal(t, "the next command", ann.entry.GetNextCommand(), limits.PendingCommands+1)
	equal(t, "the ledger's length", len(m.game.ledger), limits.PendingCommands)
}

func TestInputsComeInSeatOrderAtMostOnce(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	bob.input(1, "up")
	ann.input(1, "left")
	ann.input(3, "right")
	ann.input(2, "late")
	ann.input(3, "again")
	m.turn()
	same(t, "the game got the inputs", m.game.inputs, "ann left", "ann right", "bob up")
	equal(t, "ann's last input", ann.lastUpdate().GetLastInput(), 3)
	equal(t, "bob's last input", bob.lastUpdate().GetLastInput(), 1)
}

func TestTheOldestInputsOfATickGiveWay(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	for seq := range uint32(100) {
		ann.input(seq+1, fmt.Sprint(seq+1))
	}
	m.turn()
	equal(t, "the number of inputs", len(m.game.inputs), limits.InputsPerTick)
	equal(t, "the last input", m.game.inputs[limits.InputsPerTick-1], "ann 100")
}
