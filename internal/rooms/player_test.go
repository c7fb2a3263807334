package rooms_test

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// player is one session of an actor, and all that it has been sent.
type player struct {
	m     *match
	actor string
	hello *roomdv1.Hello
	conn  rooms.Conn

	connected, entered bool
	over               bool // its session ended, or it was refused

	received []string // every frame but updates
	wire     []byte
	view     replica.View
	updates  []*roomdv1.Update
	changes  []replica.Change
	entry    *roomdv1.Entered
	ending   *roomdv1.Ending
	durable  uint64
}

func (m *match) newPlayer(actor string) *player {
	m.sessions++
	return &player{m: m, actor: actor, hello: &roomdv1.Hello{Session: fmt.Sprint(actor, m.sessions)}}
}

// join starts a new session.
func (m *match) join(actor string) *player {
	m.t.Helper()
	p := m.newPlayer(actor)
	p.connect()
	return p
}

func (m *match) watch(actor string) *player {
	m.t.Helper()
	p := m.newPlayer(actor)
	p.hello.Spectator = true
	p.connect()
	return p
}

func (p *player) connect() {
	p.m.t.Helper()
	p.m.lastConn++
	p.conn, p.connected, p.entered, p.over = rooms.Conn{Link: 1, ID: p.m.lastConn}, true, false, false
	p.hello.Attempt++
	p.m.attached[p.conn] = p
	p.m.room.Attach(p.m.now, p.conn, &clusterpb.Attach{Actor: p.actor, Hello: proto.CloneOf(p.hello)})
	p.m.run(0)
}

// twin is the same session, ready to connect again while this connection stays open.
func (p *player) twin() *player {
	return &player{m: p.m, actor: p.actor, hello: proto.CloneOf(p.hello)}
}

func (p *player) drop() {
	p.hangUp()
	p.m.room.Detach(p.m.now, p.conn)
}

func (p *player) hangUp() {
	delete(p.m.attached, p.conn)
	p.connected, p.entered = false, false
}

func (p *player) leave() { p.m.room.Leave(p.conn) }

func (p *player) send(name string, seqs ...uint64) {
	p.m.t.Helper()
	for _, seq := range seqs {
		p.m.room.Command(p.conn, &roomdv1.Command{Seq: seq, Name: name})
	}
	p.m.deliver()
}

func (p *player) input(seq uint32, name string) {
	p.m.room.Input(p.conn, &roomdv1.Input{Seq: seq, Name: name})
}

// receives checks all that the player has received since the last check.
func (p *player) receives(want ...string) {
	p.m.t.Helper()
	same(p.m.t, p.actor+" received", p.received, want...)
	p.received = nil
}

// sees checks the ids in the player's replica, and that it equals the player's view of the game.
func (p *player) sees(ids ...string) {
	p.m.t.Helper()
	same(p.m.t, p.actor+" sees", slices.Sorted(maps.Keys(p.checkReplica())), ids...)
}

func (p *player) checkReplica() map[string]string {
	p.m.t.Helper()
	got, want := map[string]string{}, map[string]string{}
	for seen := range p.view.All() {
		got[seen.ID] = describeFields(seen.Fields)
	}
	for id, e := range p.m.game.entities {
		if maySee(e.GetAudience(), p.actor) {
			want[id] = describeFields(e.GetFields())
		}
	}
	if !maps.Equal(got, want) {
		p.m.t.Fatalf("%s's replica is %q, and its view %q", p.actor, got, want)
	}
	return got
}

func describeFields(fields []*roomdv1.Field) string {
	values := map[string]string{}
	for _, f := range fields {
		values[f.GetName()] = string(f.GetValue())
	}
	return fmt.Sprint(values)
}

func (p *player) lastUpdate() *roomdv1.Update { return p.updates[len(p.updates)-1] }

func (p *player) receive(d rooms.Delivery, to rooms.Recipient) {
	p.m.t.Helper()
	payload := slices.Concat(d.Payload, to.Private)
	p.wire = append(p.wire, payload...)
	switch d.Kind {
	case clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE:
		update := new(roomdv1.Update)
		p.m.must(proto.Unmarshal(payload, update))
		update.LastInput = to.LastInput
		changes, err := p.view.Apply(update)
		p.m.must(err)
		p.updates, p.changes = append(p.updates, update), append(p.changes, changes...)
		return
	case clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED:
		p.received, p.over = append(p.received, "refused "+words.Of(d.Error.GetCode())), true
		p.hangUp()
		return
	}
	frame := new(roomdv1.PlayResponse)
	p.m.must(proto.Unmarshal(payload, frame))
	p.received = append(p.received, describeFrame(frame))
	p.durable = max(p.durable, frame.GetDurable().GetSeq())
	switch d.Kind {
	case clusterpb.DeliveryKind_DELIVERY_KIND_ENTERED:
		p.entered, p.entry = true, frame.GetEntered()
		p.hello.Resume, p.hello.Epoch = true, p.entry.GetEpoch()
	case clusterpb.DeliveryKind_DELIVERY_KIND_ENDED:
		p.over, p.ending = true, frame.GetEnded().GetEnding()
		p.hangUp()
	}
}

func describeFrame(frame *roomdv1.PlayResponse) string {
	switch f := frame.GetFrame().(type) {
	case *roomdv1.PlayResponse_Entered:
		return "entered " + words.Of(f.Entered.GetCause())
	case *roomdv1.PlayResponse_Result:
		if f.Result.GetRejection() != "" {
			return fmt.Sprint("rejected ", f.Result.GetSeq())
		}
		return fmt.Sprint("result ", f.Result.GetSeq())
	case *roomdv1.PlayResponse_Durable:
		return fmt.Sprint("durable ", f.Durable.GetSeq())
	case *roomdv1.PlayResponse_Gap:
		return fmt.Sprint("expected ", f.Gap.GetExpected())
	case *roomdv1.PlayResponse_Message:
		return "message " + f.Message.GetName()
	case *roomdv1.PlayResponse_SeatJoined:
		return "joined " + f.SeatJoined.GetSeat().GetActor()
	case *roomdv1.PlayResponse_SeatLeft:
		return fmt.Sprint("left ", f.SeatLeft.GetActor(), " ", words.Of(f.SeatLeft.GetReason()))
	case *roomdv1.PlayResponse_GraceStarted:
		return "grace " + f.GraceStarted.GetActor()
	case *roomdv1.PlayResponse_GraceEnded:
		return describeGraceEnd(f.GraceEnded)
	case *roomdv1.PlayResponse_Notice:
		return "notice " + words.Of(f.Notice.GetAction())
	case *roomdv1.PlayResponse_Protection:
		return words.Of(f.Protection.GetProtection())
	case *roomdv1.PlayResponse_Properties:
		return fmt.Sprint("properties ", f.Properties.GetValues())
	case *roomdv1.PlayResponse_Ended:
		return "ended " + words.Of(f.Ended.GetReason())
	}
	return frame.String()
}
