package main

import (
	"errors"

	"github.com/roomd-dev/roomd/sdk/room"
)

// hall sends a player where its command asks, and refuses one whose payload is "refuse".
var hall = room.Game{
	Name: "hall", Version: 1,
	New: func() room.Hooks { return room.Hooks{Admit: admitToHall, Command: sendOn} },
}

func admitToHall(_ *room.Room, j room.Join) error {
	var word string
	if j.Payload.Decode(&word) == nil && word == "refuse" {
		return errors.New("not today")
	}
	return nil
}

func sendOn(r *room.Room, c room.Command) (any, error) {
	var to struct {
		Room      string
		KeepSeats bool
	}
	if err := c.Body.Decode(&to); err != nil {
		return nil, err
	}
	return r.Move(c.Name, room.To{Room: to.Room}, room.Places(c.Actor), room.RequestOptions{KeepSeats: to.KeepSeats}), nil
}
