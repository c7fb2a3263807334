package rooms_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func calls(counters ...uint64) *roomdv1.Changes {
	changes := new(roomdv1.Changes)
	for _, counter := range counters {
		changes.Requests = append(changes.Requests, &roomdv1.Request{Counter: counter, Kind: request.Call, Name: "pay", Backend: "bank"})
	}
	return changes
}

// answerAsks checks which requests go out now, and answers them.
func (m *match) answerAsks(want ...string) {
	m.t.Helper()
	var got []string
	for _, ask := range m.room.Asks(m.now) {
		_, id, _ := strings.Cut(ask.GetId(), "/")
		got = append(got, id)
		m.room.Answer(m.now, &clusterpb.Answer{Serial: ask.GetSerial(), Reply: new(roomdv1.Reply)})
	}
	same(m.t, "the requests that went out", got, want...)
}

func TestARequestGoesOutOnlyOnceStored(t *testing.T) {
	m := newMatch(t)
	m.pair()
	m.stall()
	m.does(calls(1))
	m.run(tick)
	m.answerAsks()
	m.unstall()
	m.answerAsks("r1")
	equal(t, "whether an older host would refuse the entry", m.log.GetSecondFormat(), true)
}

func TestAnAuthorityThatRepeatsARequestSendsItOnce(t *testing.T) {
	b, _, _ := served(t)
	b.sendUp(changesFrame(calls(1, 2)))
	b.sendUp(changesFrame(calls(1, 2, 3)))
	b.answerAsks("r1", "r2", "r3")
	b.sendUp(changesFrame(calls(5)))
	b.grantEnded(clusterpb.GrantState_GRANT_STATE_FAILED, "the next is 4")
}

// The game may have undone a request that failed, and its state outlives the host.
func TestARequestWhoseReplyAnAuthorityHasHadIsOverForTheNextHost(t *testing.T) {
	b, ann, bob := served(t)
	b.sendUp(changesFrame(calls(1, 2)))
	b.room.Answer(b.now, &clusterpb.Answer{Serial: b.room.Asks(b.now)[0].GetSerial(), Reply: rooms.Failed(apierr.New(apierr.NotFound, "no such backend"))})
	b.stall()
	b.run(2 * tick)
	b.gameReceives("reply 1 not_found")

	b.move(ann, bob)
	b.answerAsks()
	b.attach()
	b.answerAsks("r2")
	equal(t, "the replies that another authority would wait for", len(b.stored().GetSent()), 1)
}

func TestAReplyIsKeptUntilABlobShowsIt(t *testing.T) {
	b := newBound(t)
	b.savesWhenDue = true
	b.begin()
	changes := calls(1)
	changes.Blob = b.blob()
	b.sendUp(changesFrame(changes))
	b.answerAsks("r1")
	b.join("cy") // which has the room stored
	b.run(2 * tick)
	equal(t, "whether the game had the reply", slices.Contains(b.game.received, "reply 1"), true)
	equal(t, "the requests stored before the blob", len(b.stored().GetSent()), 1)
	b.run(2 * interval)
	equal(t, "the requests stored after it", len(b.stored().GetSent()), 0)

	b.sendUp(changesFrame(calls(2)))
	b.grantEnded(clusterpb.GrantState_GRANT_STATE_FAILED, "a request without the blob")
}

func TestAMasterClientMayAskNothing(t *testing.T) {
	b, _, _ := served(t, func(s *setup) { s.Authority = roomdv1.Authority_AUTHORITY_PLAYER })
	b.sendUp(changesFrame(calls(1)))
	b.answerAsks()
	b.run(2 * tick)
	b.gameReceives("reply 1 forbidden")

	b.far.tamper = func(changes *roomdv1.Changes) {
		changes.Outcomes = []*roomdv1.Outcome{{Event: changes.GetHandled(), Hold: calls(0).GetRequests()[0]}}
	}
	cy := b.join("cy")
	b.run(2 * tick)
	b.answerAsks()
	equal(t, "whether a held join was refused", cy.over, true)
}

func TestARestoredRoomDoesNotReuseTheIDOfALostRequest(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.does(calls(1))
	m.must(rooms.Rewind(m.log, m.now))
	m.move(ann, bob)
	next := m.room.Start().GetRequested() + 1
	m.does(calls(next))
	if m.answerAsks("r1", fmt.Sprint("r", next)); next < 1<<32 {
		t.Fatalf("the counter went on to %d", next)
	}
}

func TestABusyRoomTurnsRequestsAwayUntilItMayForgetOlderOnes(t *testing.T) {
	m := newMatch(t, eventDriven, func(s *setup) { s.Capacity = 1 })
	m.seat("ann")
	ask := func(n int) bool { return m.reserve(n, []string{"bob"}) }
	for n := range limits.ReceivedRequests {
		equal(t, "whether a request was taken", ask(n), true)
	}
	equal(t, "whether one more was", ask(limits.ReceivedRequests), false)
	m.run(limits.RequestMemory + time.Second)
	equal(t, "whether it was later", ask(limits.ReceivedRequests), true)
	m.run(time.Second)
	equal(t, "how many are remembered", len(m.stored().GetReceived()), limits.KeptRequests)
}
