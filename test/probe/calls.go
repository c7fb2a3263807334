package probe

import (
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

// CallName names the calls that Call makes.
const CallName = "call"

// Call calls a backend, and answers with the request's id. The reply goes in the HookLog,
// as "called ID ANSWER" or "called ID CODE MESSAGE".
type Call struct {
	Backend string
	Body    any
	Timeout time.Duration
}

func (c Call) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	return r.Call(CallName, c.Backend, c.Body, room.RequestOptions{Timeout: c.Timeout}), nil
}

func called(r *room.Room, reply room.Reply) {
	if reply.Failure != nil {
		note(r, "called", reply.ID, reply.Failure.Code, reply.Failure.Message)
		return
	}
	note(r, "called", reply.ID, asJSON(reply.Answer))
}

func profile(_ *room.Room, j room.Join) *room.Lookup {
	var payload Payload
	if j.Payload.Decode(&payload) != nil || payload.Profile == nil {
		return nil
	}
	return &room.Lookup{Backend: payload.Profile.Backend, Body: payload.Profile.Body, Timeout: payload.Profile.Timeout}
}

func asJSON(body room.Body) string {
	text, _ := body.MarshalJSON() // the platform has checked it
	return string(text)
}
