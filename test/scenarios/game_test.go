package scenarios

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

type thing struct {
	N    int            `json:"n"`
	Text string         `json:"text"`
	Tags []string       `json:"tags"`
	Bag  map[string]int `json:"bag"`
	At   struct {
		X int `json:"x"`
	} `json:"at"`
}

// freshThing has no nil slice or map, which Go stores apart from an empty one.
func freshThing() thing { return thing{Tags: []string{}, Bag: map[string]int{}} }

// note holds the log of hooks, or a hook's script.
type note struct {
	Lines []string `json:"lines"`
}

var (
	things = room.NewKind[thing]("thing")
	notes  = room.NewKind[note]("note")
)

// The builds differ in their versions and in the kind "score".
type (
	points struct {
		Points int `json:"points"`
	}
	pointsAndBonus struct {
		Points int `json:"points"`
		Bonus  int `json:"bonus"`
	}
	total struct {
		Total int `json:"total"`
	}
)

var goBuilds = map[string]room.Game{
	"first":    scripted(points{7}, 1, room.Versions{Newest: 2}, renaming("total", "points")),
	"wider":    scripted(pointsAndBonus{}, 1, room.Versions{}, nil),
	"renamed":  scripted(total{}, 1, room.Versions{}, nil),
	"second":   scripted(total{}, 2, room.Versions{Oldest: 1}, renaming("points", "total")),
	"careless": scripted(total{}, 2, room.Versions{Oldest: 1}, nil),
	"distant":  scripted(points{}, 3, room.Versions{}, nil),
}

func renaming(was, now string) func(uint32, *room.RawState) error {
	return func(from uint32, state *room.RawState) error {
		for i, e := range state.Entities {
			if e.Kind == "score" {
				state.Entities[i].Fields = map[string]room.Body{now: e.Fields[was]}
			}
		}
		if string(state.Blob) == "stuck" {
			return errors.New("the blob is stuck")
		}
		state.Blob = fmt.Appendf(state.Blob, " from %d", from)
		state.Entities = append(state.Entities, room.RawEntity{ID: fmt.Sprint("from-", from), Kind: "thing", Audience: room.Only("ann")})
		return nil
	}
}

func scripted[Score any](score Score, version uint32, reads room.Versions, migrate func(uint32, *room.RawState) error) room.Game {
	scores := room.NewKind[Score]("score")
	return room.Game{
		Name: "scripted", Version: version, Reads: reads, Migrate: migrate, Kinds: []room.AnyKind{things, notes, ships, scores},
		SteppedInput: "step", MaxRewind: millis(400),
		New: func() room.Hooks {
			hooks := new(interpreter).hooks()
			created := hooks.Created
			hooks.Created = func(r *room.Room, params room.Body) error {
				scores.SpawnFor(r, "score", score, room.Nobody())
				return created(r, params)
			}
			return hooks
		},
	}
}

// interpreter is what the game holds outside its declared state.
type interpreter struct {
	counted int
	closed  bool // in this tick
}

func (g *interpreter) hooks() room.Hooks {
	command := func(r *room.Room, c room.Command) (any, error) {
		if c.Name != "do" {
			return nil, fmt.Errorf("unknown command %q", c.Name)
		}
		return g.runBody(r, c.Actor, c.Body)
	}
	return g.withRequests(room.Hooks{
		Created: func(r *room.Room, params room.Body) error {
			notes.SpawnFor(r, "log", note{[]string{}}, room.Nobody())
			_, err := g.runBody(r, "", params)
			return err
		},
		Resumed: func(r *room.Room) { must(g.hook(r, "resumed", "")) },
		Admit: func(r *room.Room, j room.Join) error {
			_, err := g.runHook(r, "admit", j.Actor)
			return err
		},
		Joined: func(r *room.Room, j room.Join) {
			role, _ := j.Claims["role"].(string)
			var payload string
			must(nil, j.Payload.Decode(&payload))
			must(g.hook(r, "joined", j.Actor, when(j.Spectator, "spectator"), when(j.Reserved, "reserved"),
				when(j.Awaited > 0, fmt.Sprint("awaited=", j.Awaited)), role, payload, described(j.Reservation), labelled("profile", shown(j.Profile))))
		},
		Left: func(r *room.Room, seat room.Seat, why room.LeaveReason) {
			must(g.hook(r, "left", seat.Actor, string(why), when(seat.Spectator, "spectator")))
		},
		GraceStarted: func(r *room.Room, who room.Actor, deadline time.Duration) {
			must(g.hook(r, "graceStarted", who, fmt.Sprint(deadline.Milliseconds())))
		},
		GraceEnded: func(r *room.Room, who room.Actor, returned bool) {
			must(g.hook(r, "graceEnded", who, when(returned, "returned")))
		},
		Command: command, BackendCommand: command,
		Timer: func(r *room.Room, name string) { must(g.hook(r, "timer", "", name)) },
		Notice: func(r *room.Room, n room.Notice) {
			must(g.hook(r, "notice", "", string(n.Action), n.Reason, fmt.Sprint(n.Deadline.Milliseconds())))
		},
		Tick: func(r *room.Room) {
			g.closed = false
			for _, name := range []string{"step", "do"} {
				for who, script := range room.Inputs[[]room.Body](r, name) {
					if must(g.runBody(r, who, must(room.NewBody(script)).(room.Body))); g.closed {
						return
					}
				}
			}
			must(g.runHook(r, "tick", ""))
		},
		Closing: func(r *room.Room, why room.CloseReason) any { return must(g.hook(r, "closing", "", string(why))) },
	})
}

func must(v any, err error) any {
	if err != nil {
		panic(err)
	}
	return v
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func when(condition bool, word string) string {
	if condition {
		return word
	}
	return ""
}

// hook logs a call, and runs the hook's script.
func (g *interpreter) hook(r *room.Room, name string, who room.Actor, words ...string) (any, error) {
	log, _ := notes.Get(r, "log")
	log.Lines = append(log.Lines, strings.Join(strings.Fields(fmt.Sprint(name, " ", who, " ", strings.Join(words, " "))), " "))
	return g.runHook(r, name, who)
}

func (g *interpreter) runHook(r *room.Room, name string, who room.Actor) (any, error) {
	script, ok := notes.Get(r, "on/"+name)
	if !ok {
		return nil, nil
	}
	return g.runBody(r, who, must(room.NewBody(json.RawMessage(script.Lines[0]))).(room.Body))
}

// runBody returns the values of a script's operations, or nil if none has one.
func (g *interpreter) runBody(r *room.Room, who room.Actor, body room.Body) (any, error) {
	var script [][]json.RawMessage
	if json.Unmarshal(must(body.MarshalJSON()).([]byte), &script) != nil {
		return nil, errors.New("the body: is not a script")
	}
	var values []any
	for _, args := range script {
		value, err := g.run(r, operation{args: args, actor: who})
		if err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
	if values == nil {
		return nil, nil
	}
	return values, nil
}

type operation struct {
	args  []json.RawMessage // its name comes first
	actor room.Actor
	i     int
}

func argument[T any](op operation, n int) (v T) {
	if n < len(op.args) {
		must(nil, json.Unmarshal(op.args[n], &v))
	}
	return v
}

func (op operation) text(n int) string {
	text := strings.NewReplacer("$actor", string(op.actor), "$i", strconv.Itoa(op.i)).Replace(argument[string](op, n))
	if size, err := strconv.Atoi(strings.TrimPrefix(text, "$")); err == nil && text[0] == '$' {
		return strings.Repeat("x", size)
	}
	return text
}

func (op operation) body(n int) any {
	switch {
	case n >= len(op.args):
		return nil
	case op.args[n][0] == '"':
		return op.text(n)
	}
	return must(room.NewBody(op.args[n]))
}

func (op operation) audience(n int) room.Audience {
	if n >= len(op.args) {
		return room.Everyone()
	}
	if op.args[n][0] == '{' {
		named := argument[struct {
			Actors []room.Actor
			Groups []string
		}](op, n)
		return room.Only(named.Actors...).Or(room.Group(named.Groups...))
	}
	var actors []room.Actor
	op.args = argument[[]json.RawMessage](op, n)
	for i := range op.args {
		actors = append(actors, room.Actor(op.text(i)))
	}
	return room.Only(actors...)
}

func (g *interpreter) run(r *room.Room, op operation) (any, error) {
	switch name := op.text(0); name {
	case "spawn":
		things.SpawnFor(r, op.text(1), freshThing(), op.audience(2))
	case "note":
		notes.SpawnFor(r, op.text(1), note{[]string{}}, room.Nobody())
	case "remove":
		return things.Remove(r, op.text(1)), nil
	case "show":
		return things.SetAudience(r, op.text(1), op.audience(2)), nil
	case "add", "move", "text", "tag", "put":
		if t, ok := things.Get(r, op.text(1)); ok {
			return t.change(name, op), nil
		}
	case "ship", "fly", "give", "sink", "look", "groups", "aim":
		return sail(r, op), nil
	case "ask":
		return ask(r, op), nil
	case "timer":
		r.SetTimer(op.text(1), millis(argument[int](op, 2)))
	case "cancel":
		return r.CancelTimer(op.text(1)), nil
	case "send":
		r.Send(room.Actor(op.text(1)), op.text(2), op.body(3))
	case "sendTo":
		r.SendTo(op.audience(1), op.text(2), op.body(3))
	case "broadcast":
		r.Broadcast(op.text(1), op.body(2))
	case "emit":
		r.Emit(op.text(1), op.body(2))
	case "kick":
		return r.Kick(room.Actor(op.text(1)), op.text(2)), nil
	case "property":
		r.SetProperty(op.text(1), op.text(2))
	case "unset":
		r.DeleteProperty(op.text(1))
	case "lock":
		r.SetLocked(argument[bool](op, 1))
	case "blob":
		r.SetBlob([]byte(op.text(1)))
	case "save":
		r.SaveNow()
	case "close":
		r.Close(op.body(1))
		g.closed = true
	case "read":
		return read(r, op), nil
	default:
		return g.control(r, op)
	}
	return nil, nil
}

// control runs the operations that are not the SDK's.
func (g *interpreter) control(r *room.Room, op operation) (any, error) {
	switch name := op.text(0); name {
	case "answer":
		return op.body(1), nil
	case "nest":
		levels := argument[int](op, 1)
		return room.Body(append(bytes.Repeat([]byte{0x81}, levels), 0)), nil
	case "count":
		g.counted++
		return g.counted, nil
	case "reject":
		return nil, errors.New(op.text(1))
	case "full":
		return nil, room.ErrFull
	case "throw":
		panic("scripted failure")
	case "on":
		notes.Remove(r, "on/"+op.text(1))
		notes.SpawnFor(r, "on/"+op.text(1), note{[]string{string(must(json.Marshal(op.args[2:])).([]byte))}}, room.Nobody())
	case "repeat":
		inner := operation{args: argument[[]json.RawMessage](op, 2), actor: op.actor}
		for inner.i = range argument[int](op, 1) {
			must(g.run(r, inner))
		}
	default:
		panic("there is no operation " + name)
	}
	return nil, nil
}

func (t *thing) change(how string, op operation) any {
	switch how {
	case "add":
		t.N += argument[int](op, 2)
		return t.N
	case "move":
		t.At.X = argument[int](op, 2)
	case "text":
		t.Text = op.text(2)
	case "tag":
		t.Tags = append(t.Tags, op.text(2))
	case "put":
		if t.Bag[op.text(2)] = argument[int](op, 3); t.Bag[op.text(2)] == 0 {
			delete(t.Bag, op.text(2))
		}
	}
	return nil
}

func read(r *room.Room, op operation) any {
	switch op.text(1) {
	case "room":
		return []any{r.ID(), r.Type(), r.Creator().Scope, r.Creator().Subject, r.Durability(), r.TickInterval().Milliseconds(), r.LostWrites()}
	case "clock":
		return []any{r.Tick(), r.Now().Milliseconds()}
	case "values":
		return []any{r.Properties(), r.Locked(), string(r.Blob())}
	case "timer":
		if left, running := r.TimerLeft(op.text(2)); running {
			return left.Milliseconds()
		}
		return false
	case "groups":
		return append([]string{}, r.Groups(room.Actor(op.text(2)))...)
	case "count":
		return things.Len(r)
	case "things":
		ids := []string{}
		for id := range things.All(r) {
			ids = append(ids, id)
		}
		return ids
	case "seats":
		seats := []string{}
		for _, seat := range r.Seats() {
			seats = append(seats, string(seat.Actor)+when(seat.Spectator, " spectator")+when(seat.InGrace, " in grace"))
		}
		return seats
	}
	panic("there is nothing to read of that name")
}
