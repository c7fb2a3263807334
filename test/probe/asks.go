package probe

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	// RequestName names the command whose body is a Request. WorldGame and the TypeScript probe know it.
	RequestName = "Request"
	// BackendName is the backend that the game calls. It must answer with the Mark of a call's Cargo.
	BackendName = "studio"
	// Traveller is in the name of each actor whose joins are held for a call.
	Traveller = "traveller"
)

// Request is a Count that also makes a request.
type Request struct {
	N uint64
	// Kind is "create", "reserve", "move", "command", "call" or "watch".
	Kind            string
	Room, Key, Type string `json:",omitempty"`
	// Actors are whom to move, if they have seats. Other requests make up their own.
	Actors            []room.Actor `json:",omitempty"`
	TimeoutMs, HoldMs int          `json:",omitempty"`
	// Refuse has the other end refuse the room, the command, the call or the join.
	Refuse    bool `json:",omitempty"`
	KeepSeats bool `json:",omitempty"`
	// Close closes the room in the same hook.
	Close bool `json:",omitempty"`
}

// Cargo is all that a request carries: its parameters, body or payload.
type Cargo struct {
	// Mark is random, so that no two histories share it. In a held join's call it is the actor.
	Mark   string
	Refuse bool
}

// Note is something that a hook saw of requests. A room's blob holds all of its notes, as lines of JSON.
type Note struct {
	What string
	Mark string `json:",omitempty"`
	// ID is the request's, in its own room.
	ID  string   `json:",omitempty"`
	Ask *Request `json:",omitempty"`
	// Room is the other one.
	Room  string     `json:",omitempty"`
	Actor room.Actor `json:",omitempty"`
	// Failure is a reply's code. Answer is also a held join's profile.
	Failure, Answer  string       `json:",omitempty"`
	Arrived, Missing []room.Actor `json:",omitempty"`
	// Placement is what a queue sent with an arrival.
	Placement *queue.Placement `json:",omitempty"`
}

// What a Note is of.
const (
	NoteAsked   = "asked"
	NoteReplied = "replied"
	NoteCreated = "created"
	NoteCommand = "command"
	NoteArrived = "arrived"
	NoteNoShow  = "no_show"
	NoteMoved   = "moved"   // an actor has left for another room
	NoteHeld    = "held"    // a traveller has joined
	NoteExpired = "expired" // a traveller has lost its seat, or its join was undone
)

var errToldToRefuse = errors.New("the probe was told to refuse")

func (n Note) keep(r *room.Room) {
	line, _ := json.Marshal(n) // it has no type that could fail
	r.SetBlob(append(append(r.Blob(), line...), '\n'))
}

// decoded panics at a body that the probe did not make.
func decoded[T any](body room.Body) (v T) {
	if err := body.Decode(&v); err != nil {
		panic(err)
	}
	return v
}

// take notes what another room has sent, and then refuses it if it is told to, which must undo the note.
func (n Note) take(r *room.Room, body room.Body) (Cargo, error) {
	cargo := decoded[Cargo](body)
	n.Mark = cargo.Mark
	if n.keep(r); cargo.Refuse {
		return cargo, errToldToRefuse
	}
	return cargo, nil
}

func (a Request) send(r *room.Room) {
	cargo := Cargo{Mark: rand.Text()[:10], Refuse: a.Refuse}
	to := room.To{Room: a.Room, Key: a.Key, Type: a.Type}
	if a.Type != "" {
		to.Params = Cargo{Mark: cargo.Mark, Refuse: a.Refuse && a.Kind == "create"}
	}
	switch a.Kind {
	case "move":
		a.Actors = slices.DeleteFunc(a.Actors, func(who room.Actor) bool { _, seated := r.Seat(who); return !seated })
	case "reserve", "watch":
		a.Actors = []room.Actor{room.Actor("ann-" + cargo.Mark), room.Actor("bob-" + cargo.Mark)}
	}
	var places []room.Place
	for _, who := range a.Actors {
		places = append(places, room.Place{Actor: who, Payload: cargo})
	}
	options := room.RequestOptions{
		Context: cargo.Mark, KeepSeats: a.KeepSeats,
		Timeout: time.Duration(a.TimeoutMs) * time.Millisecond, Hold: time.Duration(a.HoldMs) * time.Millisecond,
	}
	id := map[string]func() string{
		"create":  func() string { return r.CreateRoom(RequestName, to, options) },
		"reserve": func() string { return r.Reserve(RequestName, to, places, options) },
		"move":    func() string { return r.Move(RequestName, to, places, options) },
		"command": func() string { return r.SendCommand(RequestName, to, cargo, options) },
		"call":    func() string { return r.Call(RequestName, BackendName, cargo, options) },
		"watch":   func() string { return r.Watch(RequestName, to, a.Actors, options) },
	}[a.Kind]()
	if (Note{What: NoteAsked, Mark: cargo.Mark, ID: id, Ask: &a}).keep(r); a.Close {
		r.Close(nil)
	}
}

// withAsks adds the command Request to the probe's hooks, and both ends of its requests.
func withAsks(plain room.Hooks) room.Hooks {
	hooks := plain
	hooks.Command = func(r *room.Room, c room.Command) (any, error) {
		if c.Name != RequestName {
			return plain.Command(r, c)
		}
		ask := decoded[Request](c.Body)
		ask.send(r)
		return Count{N: ask.N}.apply(nil, r, c.Actor)
	}
	hooks.Replied = func(r *room.Room, reply room.Reply) {
		n := Note{
			What: NoteReplied, Mark: decoded[string](reply.Context), ID: reply.ID, Room: reply.Room,
			Answer: decoded[string](reply.Answer), Arrived: reply.Arrived, Missing: reply.Missing,
		}
		if reply.Failure != nil {
			n.Failure = string(reply.Failure.Code)
		}
		n.keep(r)
	}
	hooks.Created = func(r *room.Room, params room.Body) error {
		if r.Creator().Scope != room.ScopeRoom {
			return plain.Created(r, params)
		}
		err := plain.Created(r, nil)
		_, refusal := Note{What: NoteCreated, Room: r.Creator().Subject}.take(r, params)
		return errors.Join(err, refusal)
	}
	hooks.RoomCommand = func(r *room.Room, c room.Command) (any, error) {
		cargo, err := Note{What: NoteCommand, Room: c.From.Room}.take(r, c.Body)
		return cargo.Mark, err
	}
	return withArrivals(hooks)
}

func withArrivals(plain room.Hooks) room.Hooks {
	hooks := plain
	travels := func(who room.Actor) bool { return strings.Contains(string(who), Traveller) }
	hooks.Profile = func(_ *room.Room, j room.Join) *room.Lookup {
		if !travels(j.Actor) {
			return nil
		}
		return &room.Lookup{Backend: BackendName, Body: Cargo{Mark: string(j.Actor)}}
	}
	hooks.Admit = func(r *room.Room, j room.Join) error {
		if held := j.Reservation; held != nil {
			arrived := Note{What: NoteArrived, Room: held.From.Room, Actor: j.Actor}
			if held.From.Type == queue.Name {
				arrived.Placement = new(decoded[queue.Placement](held.Payload))
			}
			if _, err := arrived.take(r, held.Payload); err != nil {
				return err
			}
		}
		if travels(j.Actor) {
			Note{What: NoteHeld, Actor: j.Actor, Answer: decoded[string](j.Profile)}.keep(r)
		}
		return plain.Admit(r, j)
	}
	hooks.NoShow = func(r *room.Room, held room.Reservation) {
		Note{What: NoteNoShow, Mark: decoded[Cargo](held.Payload).Mark, Room: held.From.Room, Actor: held.Actor}.keep(r)
	}
	hooks.Left = func(r *room.Room, seat room.Seat, why room.LeaveReason) {
		if plain.Left(r, seat, why); why == room.LeaveMoved {
			Note{What: NoteMoved, Actor: seat.Actor}.keep(r)
		} else if why == room.LeaveExpired && travels(seat.Actor) {
			Note{What: NoteExpired, Actor: seat.Actor}.keep(r)
		}
	}
	return hooks
}
