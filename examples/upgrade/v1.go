package main

import "github.com/roomd-dev/roomd/sdk/room"

type playerV1 struct{ Score int }

func v1() room.Game {
	game := darts(room.NewKind[playerV1]("player"), func(p *playerV1, points int) int {
		p.Score += points
		return p.Score
	})
	game.Version = 1
	return game
}
