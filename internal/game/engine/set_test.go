package engine_test

import (
	"testing"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/sdk/room"
)

func TestAStudiosCopyTakesThePlaceOfAPlatformGame(t *testing.T) {
	own := queue.Game()
	own.Version = 7
	set, err := engine.NewSet(engine.Adding(engine.All([]room.Game{own}), engine.All(games.Platform())))
	if err != nil || len(set.Described) != 2 || set.Described[0].GetSchema().GetVersion() != 7 || set.Described[1].GetName() != "roomd.party" {
		t.Errorf("got %v, and %v", set, err)
	}
}
