package room

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// To names the room that a request is for: by its id, by its key, or as one to
// create. With a Key and a Type, it is the room with that key, which is created
// if there is none.
type To struct {
	Room string // an id
	Key  string
	Type string

	// These are for a room that is created.
	Params       any
	Properties   map[string]string
	Listed       bool // players' listings and join-or-create may find it
	ReservedOnly bool // players' seats go only to those for whom this room reserves them
}

// Place is one actor's part of a reservation.
type Place struct {
	Actor Actor
	// Payload reaches the other room's game in Join.Reservation, and no client. It may take
	// 16 KiB. A place that has one is refused if the actor has a seat there already.
	Payload any
}

// Places makes a place with no payload for each actor.
func Places(actors ...Actor) []Place {
	places := make([]Place, len(actors))
	for i, actor := range actors {
		places[i].Actor = actor
	}
	return places
}

// RequestOptions are all optional.
type RequestOptions struct {
	// Context comes back in the Reply, and goes nowhere else. It may take 1 KiB.
	Context any
	// Timeout is how long the request may take by the room's clock, up to an hour. It is
	// 10 s by default, and an hour for Watch. For Move it bounds only the reserving.
	Timeout time.Duration
	// Hold is how long reserved seats wait for their actors, up to an hour. It is 30 s by default.
	Hold time.Duration
	// KeepSeats, for Move, lets those who arrive keep their seats in this room too.
	KeepSeats bool
}

// CreateRoom asks for a new room, and returns the request's id. The reply has the room's.
//
// Like every request, it is stored with this tick's changes and goes out only then,
// so none comes from a history that a failover discards. It takes effect at most
// once, and Hooks.Replied runs once for it, under the same name. The room never waits.
//
// Requests panic if they are malformed, and past 1,000 or 256 KiB from one hook.
// Past 4,096 or 512 KiB that wait for their replies, they fail with FailureLimit.
func (r *Room) CreateRoom(name string, to To, options RequestOptions) string {
	return r.ask(&roomdv1.Request{Kind: request.Create, Name: name, To: to.wire()}, options)
}

// Reserve asks a room to hold a player's seat for each place, or for none. A locked
// room refuses. An actor who has a seat there already needs no other.
func (r *Room) Reserve(name string, to To, places []Place, options RequestOptions) string {
	return r.ask(&roomdv1.Request{Kind: request.Reserve, Name: name, To: to.wire(), Places: wirePlaces(places)}, options)
}

// Move reserves seats as Reserve does, and then sends those players there. Each keeps
// its seat here, whatever its grace, until it has one there; Hooks.Left then runs with
// LeaveMoved. The reply comes once all have arrived or the reservation has ended.
//
// It fails if one of them is being moved already, and panics if one has no seat.
func (r *Room) Move(name string, to To, places []Place, options RequestOptions) string {
	for _, place := range places {
		if r.seatOf[place.Actor] == nil {
			panic(fmt.Sprintf("move %.80q: %.80q has no seat in the room", name, place.Actor))
		}
	}
	return r.ask(&roomdv1.Request{Kind: request.Move, Name: name, To: to.wire(), Places: wirePlaces(places), KeepSeats: options.KeepSeats}, options)
}

// SendCommand gives a command to another room's Hooks.RoomCommand. The reply has
// its answer, once that room has stored it. Two commands may arrive in either order.
func (r *Room) SendCommand(name string, to To, body any, options RequestOptions) string {
	return r.ask(&roomdv1.Request{Kind: request.Command, Name: name, To: to.wire(), Body: mustEncode("command", name, body, limits.GameBody)}, options)
}

// Call posts to a backend that an operator has named, until that answers or the
// time is up. The backend may get a repeat, always under the request's id.
func (r *Room) Call(name, backend string, body any, options RequestOptions) string {
	return r.ask(&roomdv1.Request{Kind: request.Call, Name: name, Backend: backend, Body: mustEncode("call", name, body, limits.GameBody)}, options)
}

// Watch asks for a reply once one of the actors has neither a seat nor a reservation in another room.
func (r *Room) Watch(name string, to To, actors []Actor, options RequestOptions) string {
	return r.ask(&roomdv1.Request{Kind: request.Watch, Name: name, To: to.wire(), Places: wirePlaces(Places(actors...))}, options)
}

func (r *Room) ask(req *roomdv1.Request, options RequestOptions) string {
	req.Counter, req.Name = r.requested+1, validText(req.GetName())
	req.Context = mustEncode("the context of", req.GetName(), options.Context, limits.RequestContext)
	req.TimeoutMs, req.HoldMs = milliseconds(options.Timeout), milliseconds(options.Hold)
	must(request.Check(req))
	spent, before := &r.spent, r.spentBefore
	spent.requests, spent.requestBytes = spent.requests+1, spent.requestBytes+request.Size(req)
	must(limits.CheckSize("the sum of this hook's requests", spent.requestBytes-before.requestBytes, limits.HookRequestBytes))
	if spent.requests-before.requests > limits.HookRequests {
		panic(fmt.Sprintf("one hook makes over %d requests", limits.HookRequests))
	}
	r.requests, r.requested, r.awaited[req.GetCounter()] = append(r.requests, req), req.GetCounter(), true
	r.onUndo(func() { delete(r.awaited, req.GetCounter()) })
	return request.ID(r.id, req.GetCounter())
}

// milliseconds rounds up, since 0 asks for the default.
func milliseconds(d time.Duration) uint32 {
	if d < 0 {
		panic(fmt.Sprintf("a request is given the negative time %s", d))
	}
	return uint32(min(math.Ceil(float64(d)/float64(time.Millisecond)), math.MaxUint32))
}

func (to To) wire() *roomdv1.Destination {
	return &roomdv1.Destination{
		RoomId: to.Room, Key: to.Key, Type: to.Type, Properties: maps.Clone(to.Properties), Listed: to.Listed, ReservedOnly: to.ReservedOnly,
		Params: mustEncode("the parameters for", to.Type, to.Params, limits.Params),
	}
}

func wirePlaces(places []Place) []*roomdv1.Place {
	wired := make([]*roomdv1.Place, len(places))
	for i, place := range places {
		wired[i] = &roomdv1.Place{Actor: string(place.Actor), Payload: mustEncode("the payload for", string(place.Actor), place.Payload, limits.Params)}
	}
	return wired
}

// Lookup is a call for which a join waits. See Hooks.Profile.
type Lookup struct {
	Backend string
	Name    string // "profile" by default
	Body    any
	Timeout time.Duration // 5 s by default, and at most 30 s
}

func (l *Lookup) wire() *roomdv1.Request {
	name := validText(cmp.Or(l.Name, "profile"))
	call := &roomdv1.Request{
		Kind: request.Call, Name: name, Backend: l.Backend, Body: mustEncode("call", name, l.Body, limits.GameBody), TimeoutMs: milliseconds(l.Timeout),
	}
	must(request.CheckProfile(call))
	return call
}
