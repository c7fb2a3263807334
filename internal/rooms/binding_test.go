package rooms_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	grantDeclined = clusterpb.GrantState_GRANT_STATE_DECLINED
	grantReleased = clusterpb.GrantState_GRANT_STATE_RELEASED
	grantLost     = clusterpb.GrantState_GRANT_STATE_LOST
	grantFailed   = clusterpb.GrantState_GRANT_STATE_FAILED
)

func byAPlayer(s *setup) { s.Authority = roomdv1.Authority_AUTHORITY_PLAYER }

func TestAnOfferIsDeclinedBySilence(t *testing.T) {
	absent := newBound(t)
	absent.run(authorityGrace)
	absent.grantEnded(grantDeclined, "did not answer")

	mute := newBound(t)
	mute.lagging = true
	mute.attach()
	mute.run(overdue)
	mute.grantEnded(grantDeclined, "did not answer")
	equal(t, "whether the report marks the offer as unanswered", mute.report.GetUnanswered(), true)
	equal(t, "whether the room is still new", mute.stored().GetFresh(), true)
}

func TestAnAuthorityIsLostWhenItsGraceEnds(t *testing.T) {
	b, ann, _ := served(t)
	b.cut()
	ann.receives("grace ")
	b.run(authorityGrace - tick)
	b.attach()
	ann.receives("returned ")

	b.cut()
	b.run(authorityGrace - tick)
	b.lagging = true
	b.attach() // without accepting, which extends nothing
	b.cut()
	b.run(tick)
	b.grantEnded(grantLost, "was lost")
	ann.receives("grace ", "expired ")
}

func TestAnAuthoritysGraceStandsStillWhileTheHostHasNoLinkOrIsFrozen(t *testing.T) {
	b, _, _ := served(t)
	b.cut()
	b.room.Suspend(b.now, true)
	b.run(time.Hour)
	b.room.Suspend(b.now, false)
	b.run(0)
	b.now = b.now.Add(time.Hour)
	b.run(tick)
	equal(t, "done", b.room.Done(), false)
	b.run(authorityGrace)
	b.grantEnded(grantLost, "was lost")
}

func TestASeatsGraceStandsStillWithNoAuthority(t *testing.T) {
	b, _, bob := served(t)
	bob.drop()
	b.run(grace - time.Second)
	b.cut()
	b.run(authorityGrace - tick)
	b.attach()
	b.run(time.Second - 2*tick)
	b.gameReceives("grace bob")
	b.run(4 * tick)
	b.gameReceives("expired bob", "left bob expired")
}

func TestAnOlderConnectionOrGrantIsIgnored(t *testing.T) {
	b, ann, _ := served(t)
	old := b.conn
	b.attach()
	b.room.Attach(b.now, old, &clusterpb.Attach{Grant: b.grant, Attempt: b.attempt - 1, Held: true})
	b.room.Attach(b.now, old, &clusterpb.Attach{Grant: b.grant - 1, Attempt: b.attempt + 1, Held: true})
	b.room.Bind(b.now, old, changesFrame(&roomdv1.Changes{Close: &roomdv1.Ending{}}))
	b.room.Bind(b.now, ann.conn, changesFrame(&roomdv1.Changes{Close: &roomdv1.Ending{}}))
	b.room.Goodbye(b.now, old)
	b.send(ann, 1)
	b.run(interval)
	ann.receives("result 1", "durable 1")
}

func TestCommandsWhoseAnswerWasLostAreNotSentAgain(t *testing.T) {
	b, ann, _ := served(t, eventDriven)
	b.lagging = true
	b.send(ann, 1, 2)
	b.run(0)
	b.passDown()
	b.send(ann, 3)
	b.run(0)
	b.cut()
	b.lagging = false
	b.attach()
	b.run(interval)
	b.gameReceives("command ann 1", "command ann 2", "command ann 3")
	ann.receives("grace ", "result 2", "returned ", "durable 2", "result 3", "durable 3")
}

func TestANewHostAdoptsWhatTheAuthorityHasApplied(t *testing.T) {
	b, ann, bob := served(t)
	b.send(ann, 1, 2)
	b.run(tick)
	equal(t, "the stored blob", string(b.stored().GetState().GetBlob()), "")
	last := b.game.tick
	b.move(ann, bob)
	b.attach()
	b.run(2 * tick)
	equal(t, "the next command", ann.entry.GetNextCommand(), 3)
	equal(t, "the durable command", ann.durable, 2)
	equal(t, "the first tick of the epoch", ann.lastUpdate().GetTick(), last+1)
	b.gameReceives("command ann 1", "command ann 2")
}

func TestAnAuthorityThatHasForgottenItsRoomLosesTheGrant(t *testing.T) {
	b, _, _ := served(t)
	b.far.holds = false
	b.attach()
	b.grantEnded(grantFailed, "no longer holds")
	b.farReceives("revoked failed")
}

func TestTheEndOfAGrantOutlivesItsHost(t *testing.T) {
	b, _, _ := served(t)
	b.room.Goodbye(b.now, b.conn)
	b.run(0)
	b.report = nil
	b.move()
	b.grantEnded(grantLost, "exited")
}

func TestAReleaseIsConfirmedOnceStored(t *testing.T) {
	b, ann, bob := served(t)
	b.stall()
	b.sendUp(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Release{Release: &roomdv1.Changes{Blob: []byte("final")}}})
	b.farReceives()
	b.stalled = false
	b.run(0)
	b.farReceives("revoked released")
	b.grantEnded(grantReleased, "released")

	b.regrant(ann, bob)
	b.attach()
	b.run(2 * tick)
	same(t, "the successor's ledger", b.game.ledger, "final")
	ann.receives("entered transfer")
}

func TestSavingWhenDueStoresNoCommandAheadOfItsBlob(t *testing.T) {
	b := newBound(t)
	b.savesWhenDue = true
	ann, _ := b.begin()
	b.send(ann, 1)
	b.join("cy")
	b.run(2 * tick)
	ann.receives("result 1", "joined cy")
	equal(t, "the stored number", b.stored().GetSeats()[0].GetApplied(), 0)
	b.run(interval - 3*tick)
	b.farReceives("snapshot due")
	ann.receives("durable 1")
}

func TestAnAuthorityThatOwesAnswersFails(t *testing.T) {
	for cause, neglect := range map[string]func(*bound){
		"did not answer": func(b *bound) { b.lagging = true },
		"as handled":     func(b *bound) { b.far.tamper = func(c *roomdv1.Changes) { c.Handled = 0 } },
	} {
		for _, rate := range []uint32{0, 10} {
			b, ann, _ := served(t, func(s *setup) { s.TickRate = rate })
			neglect(b)
			b.send(ann, 1)
			b.run(5 * time.Second)
			equal(t, "done", b.room.Done(), false)
			b.run(overdue - 5*time.Second)
			b.grantEnded(grantFailed, cause)
		}
	}
}

func TestABadAcceptLeavesTheStateAlone(t *testing.T) {
	for cause, spoil := range map[string]func(*roomdv1.Accept){
		"holds no state":    func(a *roomdv1.Accept) { a.Changes = nil },
		"declared state is": func(a *roomdv1.Accept) { a.Changes.State.Blob = make([]byte, limits.WithMargin(limits.State)+1) },
		"out of range":      func(a *roomdv1.Accept) { a.TimeUs = -1 << 62 },
		"its address":       func(a *roomdv1.Accept) { a.Address = strings.Repeat("x", limits.Text+1) },
		"not one CBOR item": func(a *roomdv1.Accept) { a.Applied[0].Results[0].Answer = []byte{0xff} },
		"limit is 131072":   func(a *roomdv1.Accept) { a.Applied[0].Results[0].Answer = make([]byte, limits.GameBody+1) },
	} {
		b, ann, _ := served(t)
		b.send(ann, 1)
		b.run(2 * interval)
		good := b.stored().GetState()
		b.lagging = true
		b.attach()
		b.passDown()
		spoil(b.up[0].GetAccept())
		b.lagging = false
		b.run(0)
		b.grantEnded(grantFailed, cause)
		equal(t, "whether the state stayed", proto.Equal(b.stored().GetState(), good), true)
	}
}

func TestTurnsAreBoundedInSizeAndNumber(t *testing.T) {
	b, ann, bob := served(t, eventDriven)
	b.lagging = true
	for seq := range uint32(100) {
		ann.input(seq+1, "move")
		b.run(0)
	}
	if len(b.down) > 10 {
		t.Fatalf("%d turns wait for the authority", len(b.down))
	}

	b.cut()
	for _, p := range []*player{ann, bob} {
		for seq := range uint64(limits.PendingBytes / limits.Body) {
			b.room.Command(p.conn, &roomdv1.Command{Seq: seq + 1, Name: "add", Body: make([]byte, limits.Body)})
		}
	}
	b.attach()
	b.passDown()
	b.passUp()
	b.run(0)
	if size := proto.Size(b.down[0]); size < limits.Body || size > limits.PendingBytes+2*limits.Body {
		t.Fatalf("the first turn is %d bytes", size)
	}
	b.lagging = false
	b.run(0)
	equal(t, "the number of commands applied", len(b.game.ledger), 2*limits.PendingBytes/limits.Body)
}

func TestARoomClosesWhileItsAuthorityIsAway(t *testing.T) {
	b, ann, _ := served(t)
	b.cut()
	b.room.Close(&roomdv1.Ending{Reason: requested})
	b.run(0)
	b.closedAs(requested)
	equal(t, "the ending that ann received", ann.ending.GetReason(), requested)
}

func TestAMasterRunsTheRoomOnlyWithASeat(t *testing.T) {
	b, ann, bob := served(t, byAPlayer)
	b.send(bob, 1)
	ann.leave()
	b.run(tick)
	b.grantEnded(grantReleased, "left")
	equal(t, "bob's durable command", bob.durable, 1)

	b.holder = "cy"
	b.regrant(bob)
	b.attach()
	b.run(overdue)
	b.grantEnded(grantReleased, "no seat")
}

func TestATicketsUseIsConfirmedOnceStored(t *testing.T) {
	b := newBound(t)
	b.address = "udp://here"
	b.attach()
	ann := b.join("ann")
	b.run(2 * tick)
	ticket := regexp.MustCompile(`[0-9a-f]{32}`).FindString(strings.Join(ann.received, " "))
	redeem := func(request int) {
		b.sendUp(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Redeem{Redeem: &roomdv1.Redeem{Ticket: ticket, RequestId: fmt.Sprint(request)}}})
	}
	b.stall()
	redeem(1)
	b.farReceives("offer")

	b.move(ann)
	b.attach()
	redeem(1)
	b.move(ann)
	b.attach()
	redeem(2)
	b.farReceives("offer", "redeemed: ann", "offer", "redeemed: the ticket has been used")
}
