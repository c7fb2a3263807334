package roomtest

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (p *Player) connected() bool { return p.conn != rooms.Conn{} }

func (p *Player) catchingUp() bool {
	return p.connected() && (!p.entered || p.answered < len(p.commands))
}

func (p *Player) dial() {
	p.conn, p.entered = p.room.cluster.dial(), false
}

func (p *Player) attach() {
	r := p.room
	p.dial()
	p.hello.Attempt++
	r.core.Attach(r.cluster.now, p.conn, &clusterpb.Attach{Actor: string(p.actor), ClaimsJson: p.claims, Hello: proto.CloneOf(p.hello)})
}

func (p *Player) end(ended *roomdv1.Ended) { p.conn, p.entered, p.ended = rooms.Conn{}, false, ended }

// sendCommands sends as many as the room allows to wait for their result.
func (p *Player) sendCommands() {
	for p.entered && p.sent < len(p.commands) && p.sent-p.answered < limits.PendingCommands {
		size := 0
		for _, waiting := range p.commands[p.answered : p.sent+1] {
			size += len(waiting.body)
		}
		if size > limits.PendingBytes {
			return
		}
		next := p.commands[p.sent]
		p.sent++
		p.room.core.Command(p.conn, &roomdv1.Command{Seq: uint64(p.sent), Name: next.name, Body: next.body, Answered: uint64(p.answered)})
	}
}

func (p *Player) receive(delivery rooms.Delivery, to rooms.Recipient) {
	switch delivery.Kind {
	case clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED:
		p.conn, p.entered, p.refusal = rooms.Conn{}, false, refusal(delivery.Error)
	case clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE:
		update := new(roomdv1.Update)
		p.room.check("decode an update", proto.Unmarshal(slices.Concat(delivery.Payload, to.Private), update))
		_, err := p.view.Apply(update)
		p.room.check("show an update", err)
	default:
		frame := new(roomdv1.PlayResponse)
		p.room.check("decode a frame", proto.Unmarshal(slices.Concat(delivery.Payload, to.Private), frame))
		p.handle(frame)
	}
}

func (p *Player) handle(frame *roomdv1.PlayResponse) {
	switch f := frame.GetFrame().(type) {
	case *roomdv1.PlayResponse_Entered:
		p.entered, p.hello.Resume, p.hello.Epoch = true, true, f.Entered.GetEpoch()
		p.sent = int(f.Entered.GetNextCommand() - 1)
		p.answered = min(p.answered, p.sent)
	case *roomdv1.PlayResponse_Result:
		seq := int(f.Result.GetSeq())
		result := p.commands[seq-1]
		result.Done, result.Answer, result.Err = true, f.Result.GetAnswer(), rejection(f.Result.GetRejection())
		p.answered = max(p.answered, seq)
	case *roomdv1.PlayResponse_Durable:
		// The room keeps only so many results for a player who was away.
		for _, result := range p.commands[min(p.answered, int(f.Durable.GetSeq())):f.Durable.GetSeq()] {
			result.Done = true
			p.answered++
		}
	case *roomdv1.PlayResponse_Message:
		if p.received.Add(f.Message, p.hello.GetEpoch()) {
			p.messages = append(p.messages, Message{f.Message.GetName(), f.Message.GetBody()})
		}
	case *roomdv1.PlayResponse_Ended:
		p.end(f.Ended)
		p.moved = cmp.Or(f.Ended.GetMoved(), p.moved)
	case *roomdv1.PlayResponse_Moved:
		p.moved = f.Moved
	}
}
