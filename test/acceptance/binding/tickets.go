package binding

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// direct is a server that players reach by themselves. Nothing dials its address.
var direct = script{address: "udp://a"}

// barePlayer is a player's bare stream.
type barePlayer struct {
	t        *testing.T
	received frameLog[*roomdv1.PlayResponse]
}

func (r *rig) joinBare(id, actor string) *barePlayer {
	r.t.Helper()
	ctx := auth.WithToken(r.t.Context(), cluster.Must(r.PlayerToken(actor))(r.t))
	stream := cluster.Must(roomdv1.NewPlayServiceClient(r.Conn).Play(ctx))(r.t)
	cluster.Check(r.t, stream.Send(probe.Hello(id)))
	v, done := &barePlayer{t: r.t}, make(chan struct{})
	r.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for frame, err := stream.Recv(); err == nil; frame, err = stream.Recv() {
			v.received.add(frame)
		}
	}()
	return v
}

func (v *barePlayer) ticket() *roomdv1.Ticket {
	v.t.Helper()
	return next(v.t, &v.received, (*roomdv1.PlayResponse).GetTicket)
}

func (a *authority) redeem(id string, ticket *roomdv1.Ticket, requestID string) *roomdv1.Redeemed {
	a.t.Helper()
	a.sendForRoom(id, &request{Frame: &roomdv1.BindRequest_Redeem{Redeem: &roomdv1.Redeem{Ticket: ticket.GetTicket(), RequestId: requestID}}})
	answer := next(a.t, &a.received, (*response).GetRedeemed)
	equal(a.t, "the request that is answered", answer.GetRequestId(), requestID)
	if (answer.GetActor() == "") == (answer.GetRefusal() == "") {
		a.t.Fatalf("want an actor or a refusal, got %v", answer)
	}
	return answer
}

func (a *authority) drop(id, actor string) {
	a.t.Helper()
	a.sendForRoom(id, &request{Frame: &roomdv1.BindRequest_Dropped{Dropped: &roomdv1.Dropped{Actor: actor}}})
}

func (suite) TestATicketIsGoodOnceInOneRoomUnderOneGrant(t *testing.T) {
	r := start(t)
	server := r.serve("a", direct)
	id, other := r.create(), r.create()
	ann, bob := r.joinBare(id, "ann"), r.joinBare(id, "bob")
	anns, bobs := ann.ticket(), bob.ticket()
	equal(t, "the address", anns.GetAddress(), direct.address)

	contains(t, server.redeem(other, anns, "1").GetRefusal(), "no seat")
	contains(t, server.redeem(id, &roomdv1.Ticket{}, "2").GetRefusal(), "no seat")
	equal(t, "the holder", server.redeem(id, anns, "3").GetActor(), "ann")
	equal(t, "the holder, asked again", server.redeem(id, anns, "3").GetActor(), "ann")
	contains(t, server.redeem(id, anns, "4").GetRefusal(), "has been used")

	successor := r.serve("b", script{address: "udp://b"})
	r.drain(server.name(), time.Hour)
	anew := ann.ticket()
	equal(t, "the new address", anew.GetAddress(), "udp://b")
	contains(t, successor.redeem(id, bobs, "5").GetRefusal(), "no seat")
	equal(t, "the holder of the new ticket", successor.redeem(id, anew, "6").GetActor(), "ann")
}

func (suite) TestTicketsHoldAcrossAHostFailover(t *testing.T) {
	r := startAlone(t)
	server := r.serve("a", direct)
	id := r.create()
	ann, bob := r.joinBare(id, "ann"), r.joinBare(id, "bob")
	anns, bobs := ann.ticket(), bob.ticket()
	equal(t, "the holder", server.redeem(id, anns, "1").GetActor(), "ann")

	r.addHost()
	r.Hosts[0].Kill()
	equal(t, "the unused ticket", bob.ticket().GetTicket(), bobs.GetTicket())
	contains(t, server.redeem(id, anns, "2").GetRefusal(), "has been used")
	equal(t, "the holder", server.redeem(id, bobs, "3").GetActor(), "bob")
}

func (suite) TestADropStartsGraceUntilANewTicketIsRedeemed(t *testing.T) {
	r := start(t, probe.Grace(3*time.Second))
	server := r.serve("a", direct)
	id, ann := r.play()
	bob := r.joinBare(id, "bob")
	first := bob.ticket()
	server.redeem(id, first, "1")

	server.drop(id, "bob")
	server.drop(id, "bob")
	equal(t, "who is in grace", probe.Await[client.GraceStarted](ann).Actor, "bob")
	second := bob.ticket()
	contains(t, server.redeem(id, first, "1").GetRefusal(), "no seat")
	equal(t, "the holder", server.redeem(id, second, "2").GetActor(), "bob")
	equal(t, "the grace's end", probe.Await[client.GraceEnded](ann), client.GraceEnded{Actor: "bob", Returned: true})

	server.drop(id, "bob")
	third := bob.ticket()
	equal(t, "the grace's end", probe.Await[client.GraceEnded](ann), client.GraceEnded{Actor: "bob"})
	equal(t, "why bob's session ended", next(t, &bob.received, (*roomdv1.PlayResponse).GetEnded).GetReason(), roomdv1.LeaveReason_LEAVE_REASON_EXPIRED)
	contains(t, server.redeem(id, third, "3").GetRefusal(), "no seat")
}
