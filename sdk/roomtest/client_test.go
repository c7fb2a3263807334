package roomtest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestErrorsAndEndingsAreThoseOfARealClient(t *testing.T) {
	command := func(r *room.Room, c room.Command) (any, error) {
		switch c.Name {
		case "lock":
			r.SetLocked(true)
		case "finish":
			r.Close(nil)
		default:
			return nil, errors.New("no such move")
		}
		return nil, nil
	}
	r := roomtest.New(t, gameOf(0, room.Hooks{
		Command: command, BackendCommand: command,
		Admit: func(_ *room.Room, j room.Join) error {
			return map[room.Actor]error{"banned": errors.New("the room is full of friends"), "late": fmt.Errorf("no place: %w", room.ErrFull)}[j.Actor]
		},
	}), roomtest.Options{})
	is := func(what string, err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("%s: got %#v, want %v", what, err, want)
		}
	}
	join := func(actor room.Actor) error { _, err := r.TryJoin(roomtest.Join{Actor: actor}); return err }
	is("turned away by the game", join("banned"), client.ErrRefused)
	is("no place in the game", join("late"), client.ErrRoomFull)
	ana := r.Join("ana")
	r.Join("ben")
	is("no seat", join("cy"), client.ErrRoomFull)

	_, err := ana.Command("cheat", nil)
	is("a player's command", err, client.ErrRejected)
	_, err = r.SendCommand("cheat", nil)
	is("a backend's command", err, client.ErrRejected)

	_, err = ana.Command("lock", nil)
	is("locking", err, nil)
	is("locked", join("cy"), client.ErrRoomLocked)
	_, err = ana.Command("finish", nil)
	is("finishing", err, nil)
	is("closed", join("cy"), client.ErrRoomClosed)
	ending, _ := r.Ending()
	equal(t, "the reason", ending.Reason, client.CloseFinished)
}

func TestJSONTextIsSentAsTheValueThatItSpells(t *testing.T) {
	var got []int
	note := func(body room.Body) error {
		var c counter
		err := body.Decode(&c)
		got = append(got, c.N)
		return err
	}
	command := func(_ *room.Room, c room.Command) (any, error) { return nil, note(c.Body) }
	r := roomtest.New(t, gameOf(0, room.Hooks{
		Created: func(_ *room.Room, params room.Body) error { return note(params) },
		Admit:   func(_ *room.Room, j room.Join) error { return note(j.Payload) },
		Command: command, BackendCommand: command,
		Tick: func(r *room.Room) {
			for _, c := range room.Inputs[counter](r, "move") {
				got = append(got, c.N)
			}
		},
	}), roomtest.Options{Params: json.RawMessage(`{"n":1}`)})
	ana, err := r.TryJoin(roomtest.Join{Actor: "ana", Payload: json.RawMessage(`{"n":2}`)})
	if err != nil {
		t.Fatal(err)
	}
	_, err = ana.Command("add", json.RawMessage(`{"n":3}`))
	equal(t, "a player's command", err, nil)
	_, err = r.SendCommand("add", json.RawMessage(`{"n":4}`))
	equal(t, "a backend's command", err, nil)
	ana.Input("move", json.RawMessage(`{"n":5}`))
	r.Step(1)
	equal(t, "what the game read", fmt.Sprint(got), "[1 2 3 4 5]")
}
