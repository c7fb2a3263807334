package room

import (
	"sync"

	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Engine is how roomd's host, client and test kit run the game. A game has no use for it.
func (g Game) Engine() any { return engine.Game(adapter{g, sync.OnceValues(g.describe)}) }

// adapter is a Game as an engine.Game.
type adapter struct {
	game  Game
	build func() (*roomdv1.Game, error)
}

func (a adapter) Describe() (*roomdv1.Game, []*roomdv1.RoomType, error) {
	return a.game.describeWithTypes()
}

func (a adapter) Start(s *roomdv1.Start) (engine.Instance, *roomdv1.Changes, error) {
	build, err := a.build()
	if err != nil {
		return nil, nil, err
	}
	return a.game.start(build, s)
}
