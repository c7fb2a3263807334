// Doorman hosts a game that admits by a token's claims and a join's payload.
package main

import (
	"fmt"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
)

func admit(_ *room.Room, j room.Join) error {
	var password string
	if err := j.Payload.Decode(&password); err != nil {
		return err
	}
	if j.Claims["club"] != "chess" || password != "rook" {
		return fmt.Errorf("no entry for %s with %v and %q", j.Actor, j.Claims, password)
	}
	return nil
}

func main() {
	host.Main(room.Game{Name: "doorman", Version: 1, New: func() room.Hooks { return room.Hooks{Admit: admit} }})
}
