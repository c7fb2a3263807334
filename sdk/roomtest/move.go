package roomtest

import (
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Moving returns the room to which the game has sent the player, unless the player has followed it there.
func (p *Player) Moving() (to *Room, ok bool) {
	if p.moved == nil || p.moved.GetId() == p.followed {
		return nil, false
	}
	return p.room.cluster.Room(p.moved.GetRoomId()), true
}

// Follow waits until the game sends the player to another room, and joins that with the same
// claims. It returns the new session, once the old room has heard of the arrival.
func (p *Player) Follow() (*Player, error) {
	c := p.room.cluster
	c.t.Helper()
	c.run(limits.RequestTimeout, func() bool { _, ok := p.Moving(); return ok })
	to, ok := p.Moving()
	if !ok {
		return nil, fmt.Errorf("%q was sent to no other room within %v", p.actor, limits.RequestTimeout)
	}
	p.followed = p.moved.GetId()
	there, err := to.join(Join{Actor: p.actor}, p.claims)
	if err == nil && !p.moved.GetKeepsSeat() {
		c.run(limits.RequestTimeout, func() bool { return !p.connected() })
	} else {
		c.Advance(2 * c.routing.delay)
	}
	return there, err
}

// Room is the room that the session is in.
func (p *Player) Room() *Room { return p.room }

// Reserve holds seats as another room's request would, so that a game can be tested without
// the room that sends it players. It returns the refusal if there is one.
func (r *Room) Reserve(from room.Sender, places ...room.Place) error {
	r.t.Helper()
	req := &roomdv1.Request{Kind: request.Reserve, Name: "reserve"}
	for _, place := range places {
		req.Places = append(req.Places, &roomdv1.Place{Actor: string(place.Actor), Payload: r.cluster.encode("a payload", place.Payload, limits.Params)})
	}
	_, err := r.ask(from, req)
	return err
}

// CommandFrom sends a command as another room would, and returns the game's answer or rejection.
func (r *Room) CommandFrom(from room.Sender, name string, body any) (room.Body, error) {
	r.t.Helper()
	return r.ask(from, &roomdv1.Request{Kind: request.Command, Name: name, Body: r.cluster.encode("a command", body, limits.GameBody)})
}

func (r *Room) ask(from room.Sender, req *roomdv1.Request) (room.Body, error) {
	r.t.Helper()
	c := r.cluster
	req.To = &roomdv1.Destination{RoomId: r.ID()}
	c.check("make a request", request.Check(req))
	c.send(nil, []*clusterpb.Ask{{
		Id: request.ID("roomtest", c.dial().ID), From: &roomdv1.Sender{RoomId: from.Room, Type: from.Type}, Request: req, MadeUs: c.now.UnixMicro(),
	}})
	t := c.routing.trips[len(c.routing.trips)-1]
	if c.run(awaitTimeout, func() bool { return t.reply != nil }); t.reply == nil {
		r.t.Fatalf("roomtest: waited %v of simulated time for the reply to a request", awaitTimeout)
	}
	if failure := t.reply.GetError(); failure != nil {
		return nil, refusal(failure)
	}
	return t.reply.GetAnswer(), nil
}
