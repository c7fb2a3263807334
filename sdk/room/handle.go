package room

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ErrFull is for Admit to return, or wrap, when the game has fewer places than
// its type has seats and none is left. Join-or-create then tries another room.
var ErrFull = errors.New("the room is full")

var (
	errLocked = errors.New("the room is locked")
	errKicked = errors.New("the actor was just kicked from the room")
	errNoSeat = errors.New("the actor has no seat in the room")
)

func (i *instance) handle(event *roomdv1.TurnEvent) {
	r := &i.room
	switch e := event.GetEvent().(type) {
	case *roomdv1.TurnEvent_Join:
		i.outcome(event, nil, i.join(e.Join))
	case *roomdv1.TurnEvent_Command:
		answer, err := i.command(e.Command)
		i.outcome(event, answer, err)
	case *roomdv1.TurnEvent_Left:
		if seat, ok := r.unseat(Actor(e.Left.GetActor())); ok {
			i.left(seat, LeaveReason(words.Of(e.Left.GetReason())))
		}
	case *roomdv1.TurnEvent_GraceStarted:
		if who := Actor(e.GraceStarted.GetActor()); i.setGrace(who, true) && i.hooks.GraceStarted != nil {
			i.hook = "GraceStarted"
			i.hooks.GraceStarted(r, who, r.Now()+e.GraceStarted.GetLeft().AsDuration())
		}
	case *roomdv1.TurnEvent_GraceEnded:
		if who := Actor(e.GraceEnded.GetActor()); i.setGrace(who, false) && i.hooks.GraceEnded != nil {
			i.hook = "GraceEnded"
			i.hooks.GraceEnded(r, who, e.GraceEnded.GetReturned())
		}
	case *roomdv1.TurnEvent_Timer:
		if r.timers.fire(e.Timer) && i.hooks.Timer != nil {
			i.hook = "Timer"
			i.hooks.Timer(r, e.Timer.GetName())
		}
	case *roomdv1.TurnEvent_Notice:
		if i.hooks.Notice != nil {
			i.hook = "Notice"
			action := NoticeAction(words.Of(e.Notice.GetAction()))
			i.hooks.Notice(r, Notice{action, e.Notice.GetReason(), r.Now() + e.Notice.GetLeft().AsDuration()})
		}
	case *roomdv1.TurnEvent_Closing:
		var result any
		if i.hooks.Closing != nil {
			i.hook = "Closing"
			result = i.hooks.Closing(r, CloseReason(words.Of(e.Closing.GetReason())))
		}
		r.Close(result)
	}
}

func (i *instance) outcome(event *roomdv1.TurnEvent, answer []byte, err error) {
	if err == nil && len(answer) == 0 {
		return
	}
	outcome := &roomdv1.Outcome{Event: event.GetId(), Answer: answer}
	if err != nil {
		outcome.Rejection = rejection(err)
		outcome.Full = event.GetJoin() != nil && errors.Is(err, ErrFull)
	}
	i.room.out.Outcomes = append(i.room.out.Outcomes, outcome)
}

// rejection is never empty, which would mean acceptance.
func rejection(err error) string { return cmp.Or(limits.CutReason(err.Error()), "refused") }

func (i *instance) join(request *roomdv1.TurnJoin) error {
	r := &i.room
	j := Join{
		Actor:     Actor(request.GetActor()),
		Spectator: request.GetSpectator(),
		Reserved:  request.GetReserved(),
		Awaited:   int(request.GetAwaited()),
		Payload:   slices.Clone(request.GetPayload()),
	}
	switch {
	case r.seatOf[j.Actor] != nil:
		return nil
	case slices.ContainsFunc(r.out.GetKicks(), func(k *roomdv1.Kick) bool { return k.GetActor() == request.GetActor() }):
		return errKicked
	case r.locked && !j.Reserved:
		return errLocked
	}
	if request.GetClaimsJson() != "" {
		claims := json.NewDecoder(strings.NewReader(request.GetClaimsJson()))
		claims.UseNumber()
		if err := claims.Decode(&j.Claims); err != nil {
			return fmt.Errorf("read the token's claims: %w", err)
		}
	}
	if i.hooks.Admit != nil {
		i.hook = "Admit"
		if err := i.hooks.Admit(r, j); err != nil {
			return err
		}
		// Admit may have kicked someone to make way.
		i.seeOffKicked()
	}
	r.seat(Seat{Actor: j.Actor, Spectator: j.Spectator})
	if i.hooks.Joined != nil {
		i.hook = "Joined"
		i.hooks.Joined(r, j)
	}
	return nil
}

func (i *instance) command(c *roomdv1.TurnCommand) ([]byte, error) {
	who, hook := Actor(c.GetActor()), i.hooks.Command
	switch {
	case who == "" && i.hooks.BackendCommand == nil:
		return nil, fmt.Errorf("unknown command %q: the game takes none from backends", c.GetName())
	case who == "":
		i.hook, hook = "BackendCommand", i.hooks.BackendCommand
	case i.room.seatOf[who] == nil:
		return nil, errNoSeat
	case hook == nil:
		return nil, fmt.Errorf("unknown command %q", c.GetName())
	default:
		i.hook = "Command"
	}
	answer, err := hook(&i.room, Command{Actor: who, Name: c.GetName(), Body: slices.Clone(c.GetBody())})
	if err != nil {
		return nil, err
	}
	return mustEncode("the answer to", c.GetName(), answer, limits.GameBody), nil
}

func (i *instance) setGrace(who Actor, inGrace bool) bool {
	seat := i.room.seatOf[who]
	if seat != nil {
		seat.InGrace = inGrace
	}
	return seat != nil
}

func (i *instance) left(seat Seat, why LeaveReason) {
	if i.hooks.Left != nil {
		i.hook = "Left"
		i.hooks.Left(&i.room, seat, why)
	}
}

// seeOffKicked runs Left for those kicked by the last hook, and by Left itself.
func (i *instance) seeOffKicked() {
	for r := &i.room; len(r.kicked) > 0; {
		seat := r.kicked[0]
		r.kicked = r.kicked[1:]
		i.left(seat, LeaveKicked)
	}
}
