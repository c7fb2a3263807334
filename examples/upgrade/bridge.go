package main

import "github.com/roomd-dev/roomd/sdk/room"

// bridge plays and writes as v1 does, and can also take a room back from v2.
func bridge() room.Game {
	game := v1()
	game.Reads = room.Versions{Newest: 2}
	game.Migrate = down
	return game
}

func down(_ uint32, state *room.RawState) (err error) {
	for _, e := range state.Entities {
		if e.Kind != "player" {
			continue
		}
		var throws []int
		if err = e.Fields["Throws"].Decode(&throws); err != nil {
			return err
		}
		if e.Fields["Score"], err = room.NewBody(sum(throws)); err != nil {
			return err
		}
		delete(e.Fields, "Throws")
	}
	return nil
}

func sum(throws []int) (total int) {
	for _, points := range throws {
		total += points
	}
	return total
}
