package host

import (
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/game/engine"
)

// maxTypes is how many room types fit in the one transaction that registers a host.
const maxTypes = 100

// SetGames replaces the games that the host offers, and registers them with the cluster.
// A room that is running here keeps the game that it started with. Give changed
// games a new build name: a room that a build has refused is not offered to it again.
func (a *Agent) SetGames(build string, games []engine.Game) error {
	if len(games) == 0 {
		return errors.New("a host needs at least one game")
	}
	set, err := engine.NewSet(games)
	if err != nil {
		return err
	}
	if len(set.Types) > maxTypes {
		return fmt.Errorf("the games declare %d room types: the limit is %d, so apply the rest from YAML", len(set.Types), maxTypes)
	}
	declaredBy := map[string]string{}
	for _, t := range set.Types {
		if other, taken := declaredBy[t.GetName()]; taken {
			return fmt.Errorf("the games %q and %q both declare the room type %q", other, t.GetGame(), t.GetName())
		}
		declaredBy[t.GetName()] = t.GetGame()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.build, a.games = build, set
	if session := a.session.Load(); session != nil {
		session.SetGames(build, set.Described, set.Types)
	}
	return nil
}

// Games returns the games that the host offers now.
func (a *Agent) Games() *engine.Set {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.games
}
