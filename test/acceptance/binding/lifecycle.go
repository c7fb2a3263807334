package binding

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	closed   = roomdv1.RevokeReason_REVOKE_REASON_CLOSED
	released = roomdv1.RevokeReason_REVOKE_REASON_RELEASED
	lost     = roomdv1.RevokeReason_REVOKE_REASON_LOST
	failed   = roomdv1.RevokeReason_REVOKE_REASON_FAILED

	recovering = roomdv1.Phase_PHASE_RECOVERING
)

func spawnItem(t *testing.T, id, text string, audience *roomdv1.Audience) *roomdv1.EntityChange {
	return &roomdv1.EntityChange{Id: id, Kind: "item", Audience: audience, Fields: []*roomdv1.Field{
		{Name: "Text", Value: cluster.Must(value.Marshal(text))(t)},
	}}
}

func (suite) TestAServerRunsARoomFromOfferToClose(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{})
	id, ann := r.play()
	if offer := server.offer(); offer.GetRoomId() != id || offer.GetResumed() || offer.GetType().GetName() != r.roomType {
		t.Fatalf("the offer of the new room %s is %v", id, offer)
	}
	equal(t, "who asked for a seat", next(t, &server.events, (*roomdv1.TurnEvent).GetJoin).GetActor(), "ann")
	_, err := probe.DialAs(t, r, "banned").Join(probe.Context(t), id, client.JoinOptions{})
	if !errors.Is(err, client.ErrRefused) {
		t.Fatalf("a join that the server rejects gives %v", err)
	}

	server.sendForRoom(id, changes(&roomdv1.Changes{Entities: []*roomdv1.EntityChange{
		spawnItem(t, "public", "for all", nil), spawnItem(t, "private", "for bob", &roomdv1.Audience{Actors: []string{"bob"}}),
	}}))
	view := ann.AwaitView("the item", func(v *client.View) bool { return probe.Get[probe.Item](v, "public").Text == "for all" })
	equal(t, "what ann sees of bob's item", probe.Get[probe.Item](view, "private").Text, "")
	equal(t, "what bob sees of it", probe.Get[probe.Item](r.join(id, "bob").View(), "private").Text, "for bob")

	cluster.Must(r.Rooms.CloseRoom(t.Context(), &roomdv1.CloseRoomRequest{Id: id}))(t)
	ann.AwaitEnding(client.CloseRequested)
	var result string
	cluster.Check(t, value.Unmarshal(server.revoked(closed).GetEnding().GetResult(), &result))
	equal(t, "the result", result, "final result")

	server.goodbye()
	if err := server.ended(); !errors.Is(err, io.EOF) {
		t.Fatalf("after a goodbye the stream ends with %v", err)
	}
	r.AwaitListing(t, server.name(), unlisted)
}

func (suite) TestARefusedRoomSaysWhyAndGoesToAnotherServer(t *testing.T) {
	r := start(t)
	picky := r.serve("a", script{refuses: "no such map"})
	_, err := r.tryCreate()
	refused(t, err, apierr.NoHost, "no such map")
	id := picky.offer().GetRoomId()
	picky.revoked(released)

	r.serve("b", script{}).grant(id)
	r.join(id, "ann").CheckLedger()
}

func (suite) TestAnOfferThatIsNeverAnsweredGoesToAnotherServer(t *testing.T) {
	r := start(t, probe.CloseOnLoss)
	wedged := r.serve("a", script{ignoresOffers: true})
	r.serve("b", script{})
	id, _ := r.play()
	equal(t, "the room offered first", wedged.offer().GetRoomId(), id)
	contains(t, wedged.revoked(released).GetDetail(), "did not answer")
}

func (suite) TestAServerGetsNoMoreRoomsThanItTakes(t *testing.T) {
	r := start(t)
	server := r.newServer("a", script{})
	server.hello.MaxRooms = 1
	server.register()
	id := r.create()
	_, err := r.tryCreate()
	refused(t, err, apierr.NoHost, "full")

	server.sendForRoom(id, changes(&roomdv1.Changes{Close: &roomdv1.Ending{}}))
	equal(t, "the ending", server.revoked(closed).GetEnding().GetReason(), roomdv1.CloseReason_CLOSE_REASON_FINISHED)
	r.awaitRoom(id, roomdv1.Phase_PHASE_CLOSED, "")
	r.create()
}

func (suite) TestCommandsBecomeDurableOnlyWithABlob(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{savesWhenDue: true, withholdsBlob: true})
	id := r.create()
	ann := r.join(id, "ann")
	cluster.Check(t, ann.Count(3))
	probe.Await(ann, func(e client.Result) bool { return e.Seq == 3 })
	r.join(id, "bob") // a snapshot is stored for this
	probe.Await(ann, func(e client.SeatJoined) bool { return e.Seat.Actor == "bob" })
	next(t, &server.received, (*response).GetSnapshotDue)
	equal(t, "the number of durable reports", len(probe.Seen[client.Durable](ann)), 0)

	r.serve("b", script{savesWhenDue: true})
	server.goodbye()
	equal(t, "the commands that count", ann.CheckLedger(), 4)
}

func (suite) TestALargeBlobComesBackByteForByte(t *testing.T) {
	r := start(t)
	first := r.serve("a", script{})
	id, ann := r.play()
	padding := make([]byte, 2<<20)
	_, _ = rand.Read(padding)
	first.do(func() { first.held[id].saved.Padding = padding })
	ann.CheckLedger()
	var blob []byte
	first.do(func() { blob = first.held[id].save() })

	second := r.serve("b", script{})
	first.goodbye()
	if got := second.offer().GetState().GetBlob(); len(blob) < len(padding) || !bytes.Equal(got, blob) {
		t.Fatalf("a blob of %d bytes came back as %d other bytes", len(blob), len(got))
	}
}

func (suite) TestAFailedGameIsOfferedAgainAndItsCommandIsRejected(t *testing.T) {
	r := start(t, probe.CloseOnLoss)
	server := r.serve("a", script{})
	id, ann := r.play()
	server.do(func() { server.held[id].silent = true })
	sent := ann.Send(probe.Count{N: 99})
	event := next(t, &server.events, func(e *roomdv1.TurnEvent) *roomdv1.TurnEvent {
		if e.GetCommand().GetSeq() == sent.Seq {
			return e
		}
		return nil
	})
	server.sendForRoom(id, &request{Frame: &roomdv1.BindRequest_Fail{Fail: &roomdv1.Fail{Cause: "division by zero", Event: event.GetId()}}})
	contains(t, server.revoked(failed).GetDetail(), "division by zero")

	if err := sent.Answer(probe.Context(t), nil); !errors.Is(err, client.ErrRejected) {
		t.Fatalf("the command that made the game fail gives %v", err)
	}
	ann.CheckLedger()
}
