package room

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ErrFull is for Admit to return, or wrap, when the game has fewer places than
// its type has seats and none is left. Join-or-create then tries another room.
//
// Such a game should keep [Join.Awaited] places free for reserved actors, one of
// whom is the player that the room was created for.
var ErrFull = errors.New("the room is full")

var (
	errLocked = errors.New("the room is locked")
	errKicked = errors.New("the actor was just kicked from the room")
	errNoSeat = errors.New("the actor has no seat in the room")

	errJoinFailed    = errors.New("the join made the game fail")
	errCommandFailed = errors.New("the command made the game fail")
)

func (i *instance) handle(event *roomdv1.TurnEvent) {
	r := &i.room
	r.beginHook(event.GetId())
	switch e := event.GetEvent().(type) {
	case *roomdv1.TurnEvent_Join:
		i.runRequest(event, Actor(e.Join.GetActor()), errJoinFailed, func(outcome *roomdv1.Outcome) error { return i.join(e.Join, outcome) })
	case *roomdv1.TurnEvent_Command:
		i.runRequest(event, Actor(e.Command.GetActor()), errCommandFailed, func(outcome *roomdv1.Outcome) (err error) {
			outcome.Answer, err = i.command(e.Command)
			return err
		})
	case *roomdv1.TurnEvent_Reply:
		i.reply(event)
	case *roomdv1.TurnEvent_NoShow:
		if i.hooks.NoShow != nil && i.noShows.add(e.NoShow) {
			i.runContained(event, "", "NoShow", func() { i.hooks.NoShow(r, *reservationOf(e.NoShow)) })
		}
	case *roomdv1.TurnEvent_Left:
		if seat, ok := r.unseat(Actor(e.Left.GetActor())); ok && i.hooks.Left != nil {
			i.runContained(event, seat.Actor, "Left", func() { i.hooks.Left(r, seat, LeaveReason(words.Of(e.Left.GetReason()))) })
		}
		r.forget(Actor(e.Left.GetActor()))
	case *roomdv1.TurnEvent_GraceStarted:
		if who := Actor(e.GraceStarted.GetActor()); i.setGrace(who, true) && i.hooks.GraceStarted != nil {
			i.runContained(event, who, "GraceStarted", func() { i.hooks.GraceStarted(r, who, r.Now()+e.GraceStarted.GetLeft().AsDuration()) })
		}
	case *roomdv1.TurnEvent_GraceEnded:
		if who := Actor(e.GraceEnded.GetActor()); i.setGrace(who, false) && i.hooks.GraceEnded != nil {
			i.runContained(event, who, "GraceEnded", func() { i.hooks.GraceEnded(r, who, e.GraceEnded.GetReturned()) })
		}
	case *roomdv1.TurnEvent_Timer:
		if r.timers.fire(e.Timer) && i.hooks.Timer != nil {
			i.enter("Timer")
			i.hooks.Timer(r, e.Timer.GetName())
		}
	case *roomdv1.TurnEvent_Notice:
		if i.hooks.Notice != nil {
			i.enter("Notice")
			action := NoticeAction(words.Of(e.Notice.GetAction()))
			i.hooks.Notice(r, Notice{action, e.Notice.GetReason(), r.Now() + e.Notice.GetLeft().AsDuration()})
		}
	case *roomdv1.TurnEvent_Closing:
		var result any
		if i.hooks.Closing != nil {
			i.enter("Closing")
			result = i.hooks.Closing(r, CloseReason(words.Of(e.Closing.GetReason())))
		}
		r.Close(result)
	}
	i.runLeftForKicked()
}

// runContained runs a hook about something that stands even if the hook fails, such as a change to a seat.
func (i *instance) runContained(event *roomdv1.TurnEvent, who Actor, hook string, run func()) {
	if !event.GetFailed() {
		_ = i.contain(who, func() error { // it reports the failure
			i.enter(hook)
			run()
			return nil
		})
	}
}

// runRequest runs a join or a command as a transaction. After a failure, a player gets only the text of failed.
func (i *instance) runRequest(event *roomdv1.TurnEvent, who Actor, failed error, run func(*roomdv1.Outcome) error) {
	outcome := &roomdv1.Outcome{Event: event.GetId()}
	if event.GetFailed() || i.failedOften(who) {
		outcome.Rejection = failed.Error()
	} else if failure := i.contain(who, func() (err error) {
		i.room.inRequest = true
		// An error's methods are the game's code too, so they run in here.
		if err = run(outcome); err != nil {
			outcome.Rejection, outcome.Full = rejection(err), event.GetJoin() != nil && errors.Is(err, ErrFull)
		}
		return err
	}); failure != nil {
		if who == "" {
			failed = fmt.Errorf("%w: %w", failed, failure)
		}
		outcome.Answer, outcome.Hold, outcome.Rejection = nil, nil, rejection(failed)
	}
	if outcome.GetRejection() != "" || len(outcome.GetAnswer()) > 0 || outcome.GetHold() != nil {
		i.outcomes = append(i.outcomes, outcome)
		i.room.spent.messageBytes += len(outcome.GetAnswer()) + len(outcome.GetHold().GetBody())
	}
}

// rejection is never empty, which would mean acceptance.
func rejection(err error) string { return cmp.Or(limits.CutReason(err.Error()), "refused") }

func (i *instance) join(request *roomdv1.TurnJoin, outcome *roomdv1.Outcome) error {
	r := &i.room
	j := Join{
		Actor:     Actor(request.GetActor()),
		Spectator: request.GetSpectator(),
		Reserved:  request.GetReserved(),
		Awaited:   int(request.GetAwaited()),
		Payload:   slices.Clone(request.GetPayload()),

		Reservation: reservationOf(request.GetReservation()),
		Profile:     slices.Clone(request.GetProfile()),
	}
	switch {
	case r.seatOf[j.Actor] != nil:
		return nil
	case slices.ContainsFunc(r.kicks, func(k *roomdv1.Kick) bool { return k.GetActor() == request.GetActor() }):
		return errKicked
	case r.locked && !j.Reserved && j.Reservation == nil:
		return errLocked
	}
	if request.GetClaimsJson() != "" {
		claims := json.NewDecoder(strings.NewReader(request.GetClaimsJson()))
		claims.UseNumber()
		if err := claims.Decode(&j.Claims); err != nil {
			return fmt.Errorf("read the token's claims: %w", err)
		}
	}
	if i.hooks.Profile != nil && !request.GetHeld() {
		i.enter("Profile")
		if lookup := i.hooks.Profile(r, j); lookup != nil {
			outcome.Hold = lookup.wire()
			return nil
		}
	}
	if i.hooks.Admit != nil {
		i.enter("Admit")
		if err := i.hooks.Admit(r, j); err != nil {
			return err
		}
		// Admit may have kicked someone to make way.
		i.runLeftForKicked()
	}
	r.seat(Seat{Actor: j.Actor, Spectator: j.Spectator})
	r.onUndo(func() { r.unseat(j.Actor) })
	if i.hooks.Joined != nil {
		i.enter("Joined")
		i.hooks.Joined(r, j)
	}
	return nil
}

func (i *instance) command(c *roomdv1.TurnCommand) ([]byte, error) {
	who, hook := Actor(c.GetActor()), i.hooks.Command
	switch {
	case c.GetFrom() != nil && i.hooks.RoomCommand == nil:
		return nil, fmt.Errorf("unknown command %q: the game takes none from rooms", c.GetName())
	case c.GetFrom() != nil:
		i.enter("RoomCommand")
		hook = i.hooks.RoomCommand
	case who == "" && i.hooks.BackendCommand == nil:
		return nil, fmt.Errorf("unknown command %q: the game takes none from backends", c.GetName())
	case who == "":
		i.enter("BackendCommand")
		hook = i.hooks.BackendCommand
	case i.room.seatOf[who] == nil:
		return nil, errNoSeat
	case hook == nil:
		return nil, fmt.Errorf("unknown command %q", c.GetName())
	default:
		i.enter("Command")
	}
	answer, err := hook(&i.room, Command{Actor: who, Name: c.GetName(), Body: slices.Clone(c.GetBody()), From: senderOf(c.GetFrom())})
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

// runLeftForKicked runs Left for those kicked by the last hook, and by Left itself.
func (i *instance) runLeftForKicked() {
	for r := &i.room; len(r.kicked) > 0; {
		seat := r.kicked[0]
		if r.kicked = r.kicked[1:]; i.hooks.Left != nil {
			i.enter("Left")
			i.hooks.Left(r, seat, LeaveKicked)
		}
		r.forget(seat.Actor)
	}
}
