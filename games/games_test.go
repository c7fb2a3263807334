package games_test

import (
	"testing"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/game/engine"
)

func TestEachGameHasARoomTypeOfItsName(t *testing.T) {
	for _, game := range append(games.All(), games.Platform()...) {
		_, types, err := engine.Of(game).Describe()
		if err != nil || len(types) == 0 || types[0].GetName() != game.Name {
			t.Errorf("%s declares %v, with error %v", game.Name, types, err)
		}
	}
}
