package rooms_test

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func eachDurability(t *testing.T, test func(*testing.T, *journal)) {
	t.Run("snapshot", func(t *testing.T) { test(t, newJournal(t)) })
	t.Run("seen", func(t *testing.T) { test(t, newJournal(t, durabilitySeen)) })
}

func emits(names ...string) *roomdv1.Changes {
	changes := new(roomdv1.Changes)
	for _, name := range names {
		changes.Emit = append(changes.Emit, &roomdv1.Emit{Name: name})
	}
	return changes
}

func TestAnEventIsReleasedOnlyFromTheHistoryThatIsStored(t *testing.T) {
	eachDurability(t, func(t *testing.T, j *journal) {
		j.streamDown = true
		j.makes(emits("stored"))
		j.stall()
		j.makes(emits("lost"))
		equal(t, "the events released", len(j.room.Unpublished()), 1)
		j.streamDown = false
		j.resume()
		j.makes(emits("next"))
		same(t, "the event stream has", j.streamed(), "room/1 stored in epoch 2", "room/2 next in epoch 3")
	})
}

func TestATombstoneKeepsUnpublishedEventsAheadOfTheEnding(t *testing.T) {
	eachDurability(t, func(t *testing.T, j *journal) {
		j.makes(emits("published"))
		j.streamDown = true
		changes := emits("prize")
		changes.Close = &roomdv1.Ending{Result: value("ann")}
		j.makes(changes)
		j.closedAs(roomdv1.CloseReason_CLOSE_REASON_FINISHED)
		j.stream = rooms.LastEvents(j.log.GetSpec(), j.log.GetEnding(), j.log)
		same(t, "the last events are", j.streamed(), "room/2 prize in epoch 2", "room/3 ")
		equal(t, "the result", string(j.stream[1].GetEnding().GetResult()), string(value("ann")))
	})
}

func TestARoomStandsStillWhileItsOutboxIsFull(t *testing.T) {
	eachDurability(t, func(t *testing.T, j *journal) {
		ann := j.enter("ann")
		j.streamDown = true
		const size = 16<<10 - 8
		for range limits.Outbox/size + 1 {
			j.makes(&roomdv1.Changes{Emit: []*roomdv1.Emit{{Name: "big", Body: value(make([]byte, size))}}})
		}
		stoppedAt := j.game.tick
		j.wait(3 * tick)
		ann.receives()
		j.wait(time.Minute)
		ann.receives("paused")
		equal(t, "the game's tick", j.game.tick, stoppedAt)
		j.streamDown = false
		j.wait(3 * tick)
		ann.receives("protected")
		equal(t, "the events published", len(j.stream), limits.Outbox/size+1)
		equal(t, "ticking again", j.game.tick > stoppedAt, true)
	})
}

func TestAGameCanAskForAWriteNow(t *testing.T) {
	j := newJournal(t)
	j.makes(entities(spawn("a", nil)))
	equal(t, "the entities stored", len(j.stored().GetState().GetEntities()), 0)
	j.makes(&roomdv1.Changes{Save: true})
	equal(t, "the entities stored", len(j.stored().GetState().GetEntities()), 1)
}

func TestABackendsCommandCountsOnceWhereverItsHostIsLost(t *testing.T) {
	for writes := range 3 {
		t.Run(fmt.Sprint("after ", writes, " writes"), func(t *testing.T) {
			eachDurability(t, func(t *testing.T, j *journal) {
				j.stall()
				first := j.call("order", "pay", value(7))
				for range writes {
					j.wait(2 * tick)
					j.acknowledge()
				}
				j.wait(2 * tick)
				equal(t, "having an answer", first.response != nil, writes == 2)
				j.resume()
				again := j.call("order", "pay", value(7))
				j.wait(3 * tick)
				equal(t, "the answer", string(again.response.GetAnswer()), string(value(7)))
				same(t, "the ledger is", j.game.ledger, "backend:1")
				equal(t, "the events emitted", len(j.emitted), 1)
			})
		})
	}
}

func TestABackendsFatalCommandIsRejected(t *testing.T) {
	eachDurability(t, func(t *testing.T, j *journal) {
		j.call("order", "panic", nil)
		j.wait(3 * tick)
		j.resume()
		again := j.call("order", "panic", nil)
		j.wait(3 * tick)
		equal(t, "the rejection", again.response.GetRejection(), "the command made the game fail")
	})
}

func TestBackendsThatWaitGetTheirAnswersHoweverLarge(t *testing.T) {
	j := newJournal(t)
	var calls []*backendCall
	for i := range 5 {
		calls = append(calls, j.call(fmt.Sprint(i), "echo", value(bytes.Repeat([]byte{byte(i)}, 40<<10))))
	}
	j.wait(3 * tick)
	for i, c := range calls {
		equal(t, fmt.Sprint("call ", i, " having its answer"), bytes.Equal(c.response.GetAnswer(), c.GetBody()), true)
	}
}

func TestBackendsCommandsAreRefusedPastTheLimit(t *testing.T) {
	j := newJournal(t)
	j.stall()
	for i := range limits.BackendRequests / 2 {
		j.call(fmt.Sprint(i), "add", nil)
	}
	last := j.call("one more", "add", nil)
	j.unstallWrites()
	j.wait(3 * tick)
	equal(t, "the refusal", last.refusal.GetCode(), apierr.Limit)
	equal(t, "the commands applied", len(j.game.ledger), limits.BackendRequests/2)
}

func TestOldCommandsOfBackendsDoNotWeighOnEveryTick(t *testing.T) {
	j := newJournal(t, durabilitySeen, func(s *setup) { s.SnapshotInterval.Seconds, s.EmptyTimeout.Seconds = 3600, 3600 })
	for i := range 20 {
		j.call(fmt.Sprint("order ", i), "echo", value(make([]byte, 1<<10)))
	}
	j.wait(3 * tick)
	j.makes(entities(spawn("a", nil)))
	before := j.bytes
	j.makes(entities(set("a", field("x", 1))))
	if size := j.bytes - before; size == 0 || size > 256 {
		t.Fatalf("a change of one field took %d bytes", size)
	}
}
