package scenarios

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/sdk/room"
)

// asked is the third argument of the operation "ask", after the request's kind and name.
type asked struct {
	To            room.To
	Backend       string
	Body, Context json.RawMessage
	Actors        []string
	Payloads      map[string]string // by actor
	Timeout, Hold int
	KeepSeats     bool
}

// ask makes a request, whose id is the operation's value.
func ask(r *room.Room, op operation) any {
	name, a := op.text(2), argument[asked](op, 3)
	parts := operation{args: []json.RawMessage{a.Body, a.Context}, actor: op.actor, i: op.i}
	body := func(n int) any {
		if parts.args[n] == nil {
			return nil
		}
		return parts.body(n)
	}
	options := room.RequestOptions{Context: body(1), Timeout: millis(a.Timeout), Hold: millis(a.Hold), KeepSeats: a.KeepSeats}
	var actors []room.Actor
	var places []room.Place
	for _, actor := range a.Actors {
		place := room.Place{Actor: room.Actor(strings.ReplaceAll(actor, "$actor", string(op.actor)))}
		if payload, ok := a.Payloads[actor]; ok {
			place.Payload = payload
		}
		actors, places = append(actors, place.Actor), append(places, place)
	}
	return map[string]func() string{
		"create":  func() string { return r.CreateRoom(name, a.To, options) },
		"reserve": func() string { return r.Reserve(name, a.To, places, options) },
		"move":    func() string { return r.Move(name, a.To, places, options) },
		"command": func() string { return r.SendCommand(name, a.To, body(0), options) },
		"call":    func() string { return r.Call(name, a.Backend, body(0), options) },
		"watch":   func() string { return r.Watch(name, a.To, actors, options) },
	}[op.text(1)]()
}

// withRequests adds the hooks about other rooms and backends.
func (g *interpreter) withRequests(hooks room.Hooks) room.Hooks {
	hooks.RoomCommand = func(r *room.Room, c room.Command) (any, error) {
		if c.Name == "do" {
			must(g.hook(r, "roomCommand", "", c.From.Room, c.From.Type))
		}
		return hooks.Command(r, c)
	}
	hooks.Replied = func(r *room.Room, reply room.Reply) {
		if !slices.Contains([]string{"do", "go"}, reply.Name) {
			return
		}
		var code, why string
		if reply.Failure != nil {
			code, why = string(reply.Failure.Code), when(reply.Failure.Code == room.FailureRefused, reply.Failure.Message)
		}
		must(g.hook(r, "reply", "", reply.Name, reply.ID, code, why, labelled("room", reply.Room), labelled("context", shown(reply.Context)),
			labelled("answer", shown(reply.Answer)), labelled("arrived", listed(reply.Arrived)), labelled("missing", listed(reply.Missing))))
	}
	hooks.NoShow = func(r *room.Room, held room.Reservation) { must(g.hook(r, "noShow", held.Actor, described(&held))) }
	hooks.Profile = func(r *room.Room, j room.Join) *room.Lookup {
		must(g.runHook(r, "profile", j.Actor))
		if backend := r.Properties()["profiles"]; backend != "" {
			return &room.Lookup{Backend: backend, Body: j.Actor, Timeout: millis(2000)}
		}
		return nil
	}
	return hooks
}

func labelled(label, text string) string { return when(text != "", label+"="+text) }

func shown(body room.Body) string {
	return when(len(body) > 0, string(must(body.MarshalJSON()).([]byte)))
}

func listed(actors []room.Actor) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(actors), "[]"), " ", ",")
}

func described(held *room.Reservation) string {
	if held == nil || held.From.Room == "" {
		return ""
	}
	return "from=" + held.From.Room + "," + held.From.Type + " " + labelled("with", shown(held.Payload))
}
