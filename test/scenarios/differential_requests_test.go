//go:build tools

package scenarios

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var otherRoom = &roomdv1.Sender{RoomId: "other", Type: "lobby"}

// asking gives requests, of which some are malformed.
func (g *generator) asking() [][]any {
	type fields = map[string]any
	name, actors := g.pick("do", "go", "unheard"), []string{g.actor(), g.actor()}[g.IntN(2):]
	to := []fields{
		{"room": "other"}, {"key": "k"}, {"type": "t"}, {"type": "t", "listed": true},
		{"type": "t", "key": "k", "params": []int{1}, "properties": fields{"p": "é"}, "reservedOnly": true},
		{"room": "other", "key": "k"}, {"key": "k", "listed": true}, {},
	}[min(g.IntN(8), g.IntN(8))]
	time := []int{0, 1, 1500, 3_600_000, 3_600_001}[min(g.IntN(5), g.IntN(5))]
	return [][]any{
		{"ask", "create", name, fields{"to": to, "context": g.pick("c", "$1021", "$1022")}},
		{"ask", "reserve", name, fields{"to": to, "actors": actors, "payloads": fields{"ann": "hi"}, "hold": time}},
		{"ask", "move", name, fields{"to": to, "actors": actors, "keepSeats": g.IntN(2) == 0}},
		{"ask", "command", name, fields{"to": to, "body": fields{"n": 1}, "timeout": time}},
		{"ask", "call", name, fields{"backend": g.pick("bank", "bank", ""), "body": "b", "context": 7}},
		{"ask", "watch", name, fields{"to": to, "actors": actors[g.IntN(2):]}},
		{"property", "profiles", g.pick("", "bank", "bank")},
	}
}

func (g *generator) perhaps(text string) []byte {
	if g.IntN(2) == 0 {
		return nil
	}
	return must(value.Encode(text)).([]byte)
}

func (g *generator) reservation(actor string) *roomdv1.Reservation {
	return &roomdv1.Reservation{Actor: actor, From: otherRoom, Payload: g.perhaps("along")}
}

func (g *generator) join() *roomdv1.TurnJoin {
	join := &roomdv1.TurnJoin{Actor: g.actor(), Spectator: g.IntN(5) == 0, Reserved: g.IntN(3) == 0, Held: g.IntN(3) == 0}
	if g.IntN(3) == 0 {
		join.Reservation = g.reservation(join.GetActor())
	}
	if join.GetHeld() {
		join.Profile = g.perhaps("veteran")
	}
	return join
}

func (g *generator) reply() *roomdv1.Reply {
	n := g.IntN(len(g.awaited))
	asked := g.awaited[n]
	g.awaited = slices.Delete(g.awaited, n, n+1)
	reply := &roomdv1.Reply{
		Counter: asked.GetCounter(), Name: asked.GetName(), Context: asked.GetContext(), RoomId: g.pick("", "other"),
		Arrived: []string{"ann", "bob"}[g.IntN(3):], Missing: []string{"cat"}[g.IntN(2):],
	}
	codes := []roomdv1.ErrorCode{1, 4, 5, 6, 7, 8, 9, 10, 11, 15, 18, 20} // all that a reply may have
	if g.IntN(2) == 0 {
		reply.Error = &roomdv1.Error{Code: codes[g.IntN(len(codes))], Message: "no"}
	} else {
		reply.Answer = g.perhaps("yes")
	}
	return reply
}
