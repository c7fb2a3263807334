package host

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/game/engine"
)

// maxTypes is how many room types fit in the one transaction that registers a host.
const maxTypes = 100

// checkGames returns the games that a host is built with.
func checkGames(games []engine.Game) (*engine.Set, error) {
	if len(games) == 0 {
		return nil, errors.New("a host needs at least one game")
	}
	set, err := engine.NewSet(games)
	if err != nil {
		return nil, err
	}
	if len(set.Types) > maxTypes {
		return nil, fmt.Errorf("the games declare %d room types: the limit is %d, so apply the rest from YAML", len(set.Types), maxTypes)
	}
	declaredBy := map[string]string{}
	for _, t := range set.Types {
		if other, taken := declaredBy[t.GetName()]; taken {
			return nil, fmt.Errorf("the games %q and %q both declare the room type %q", other, t.GetGame(), t.GetName())
		}
		declaredBy[t.GetName()] = t.GetGame()
	}
	return set, nil
}

// Games returns the games that the host is built with.
func (a *Agent) Games() *engine.Set { return a.games }
