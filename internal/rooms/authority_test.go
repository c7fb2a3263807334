package rooms_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// authority is a scripted game. It writes each command that it applies into a
// ledger, kept in the blob. It rejects the command "cheat" and the actor
// "banned", and fails on the command "panic" and the actor "poison".
type authority struct {
	entities map[string]*roomdv1.Entity // its own copy, against which views are checked
	ledger   []string
	received []string
	inputs   []string
	tick     uint64
	next     *roomdv1.Changes // to be part of its next answer
}

func startAuthority(start *roomdv1.Start) (*authority, *roomdv1.Changes) {
	a := &authority{
		entities: map[string]*roomdv1.Entity{},
		ledger:   strings.Fields(string(start.GetState().GetBlob())),
		tick:     start.GetTick(),
		next:     new(roomdv1.Changes),
	}
	for _, e := range start.GetState().GetEntities() {
		a.entities[e.GetId()] = proto.CloneOf(e)
	}
	return a, &roomdv1.Changes{State: proto.CloneOf(start.GetState())}
}

// turn answers a turn, or gives nil and the event on which the game failed.
func (a *authority) turn(turn *roomdv1.Turn) (changes *roomdv1.Changes, failedOn uint64) {
	changes, a.next, a.tick = a.next, new(roomdv1.Changes), turn.GetTick()
	for _, input := range turn.GetInputs() {
		a.inputs = append(a.inputs, input.GetActor()+" "+input.GetName())
	}
	for _, event := range turn.GetEvents() {
		a.received = append(a.received, describeEvent(event))
		changes.Handled = event.GetId()
		switch command, joiner := event.GetCommand(), event.GetJoin().GetActor(); {
		case command.GetName() == "panic" || joiner == "poison":
			return nil, event.GetId()
		case command.GetName() == "cheat" || joiner == "banned":
			changes.Outcomes = append(changes.Outcomes, &roomdv1.Outcome{Event: event.GetId(), Rejection: "not allowed"})
		case command != nil:
			a.ledger = append(a.ledger, fmt.Sprintf("%s:%d", command.GetSession(), command.GetSeq()))
			changes.Blob = []byte(strings.Join(a.ledger, " "))
		case event.GetClosing() != nil:
			changes.Close = &roomdv1.Ending{Result: value("final result")}
		}
	}
	for _, change := range changes.GetEntities() {
		a.track(proto.CloneOf(change))
	}
	return changes, 0
}

func (a *authority) track(change *roomdv1.EntityChange) {
	e := a.entities[change.GetId()]
	switch {
	case change.GetKind() != "":
		e = &roomdv1.Entity{Id: change.GetId(), Kind: change.GetKind(), Audience: change.GetAudience()}
		a.entities[change.GetId()] = e
	case change.GetRemove() || e == nil:
		delete(a.entities, change.GetId())
		return
	case change.GetSetAudience():
		e.Audience = change.GetAudience()
	}
	for _, field := range change.GetFields() {
		e.Fields = append(slices.DeleteFunc(e.Fields, func(f *roomdv1.Field) bool { return f.GetName() == field.GetName() }), field)
	}
}

func maySee(audience *roomdv1.Audience, actor string) bool {
	return audience == nil || slices.Contains(audience.GetActors(), actor)
}

func describeEvent(event *roomdv1.TurnEvent) string {
	switch e := event.GetEvent().(type) {
	case *roomdv1.TurnEvent_Join:
		return "join " + e.Join.GetActor()
	case *roomdv1.TurnEvent_Left:
		return fmt.Sprint("left ", e.Left.GetActor(), " ", words.Of(e.Left.GetReason()))
	case *roomdv1.TurnEvent_Command:
		return fmt.Sprint("command ", e.Command.GetActor(), " ", e.Command.GetSeq())
	case *roomdv1.TurnEvent_Timer:
		return "timer " + e.Timer.GetName()
	case *roomdv1.TurnEvent_GraceStarted:
		return "grace " + e.GraceStarted.GetActor()
	case *roomdv1.TurnEvent_GraceEnded:
		return describeGraceEnd(e.GraceEnded)
	case *roomdv1.TurnEvent_Notice:
		return "notice " + words.Of(e.Notice.GetAction())
	case *roomdv1.TurnEvent_Reply:
		if failure := e.Reply.GetError(); failure != nil {
			return fmt.Sprint("reply ", e.Reply.GetCounter(), " ", words.Of(failure.GetCode()))
		}
		return fmt.Sprint("reply ", e.Reply.GetCounter())
	case *roomdv1.TurnEvent_Closing:
		return "closing " + words.Of(e.Closing.GetReason())
	}
	return event.String()
}

func describeGraceEnd(ended *roomdv1.GraceEnded) string {
	if ended.GetReturned() {
		return "returned " + ended.GetActor()
	}
	return "expired " + ended.GetActor()
}

func value(v any) []byte {
	data, err := cbor.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func field(name string, v any) *roomdv1.Field { return &roomdv1.Field{Name: name, Value: value(v)} }

func only(actors ...string) *roomdv1.Audience { return &roomdv1.Audience{Actors: actors} }

func spawn(id string, audience *roomdv1.Audience, fields ...*roomdv1.Field) *roomdv1.EntityChange {
	return &roomdv1.EntityChange{Id: id, Kind: "thing", Audience: audience, Fields: fields}
}

func set(id string, fields ...*roomdv1.Field) *roomdv1.EntityChange {
	return &roomdv1.EntityChange{Id: id, Fields: fields}
}

func showTo(id string, audience *roomdv1.Audience) *roomdv1.EntityChange {
	return &roomdv1.EntityChange{Id: id, SetAudience: true, Audience: audience}
}

func remove(id string) *roomdv1.EntityChange { return &roomdv1.EntityChange{Id: id, Remove: true} }

func entities(changes ...*roomdv1.EntityChange) *roomdv1.Changes {
	return &roomdv1.Changes{Entities: changes}
}

func kick(actor string) *roomdv1.Changes {
	return &roomdv1.Changes{Kicks: []*roomdv1.Kick{{Actor: actor, Reason: "out"}}}
}
