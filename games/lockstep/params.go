package lockstep

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/room"
)

var paramNames = []string{"players", "on_drop", "late_ms", "checkpoint_every", "max_history"}

// readParams checks a room's parameters, and fills in the defaults.
func readParams(body room.Body) (match.Params, error) {
	var p match.Params
	var given map[string]room.Body
	if len(body) == 0 {
		// Join-or-create gives none, unless the player may also create rooms at will.
		p.Players, p.OnDrop = 2, match.Pause
	} else if body.Decode(&p) != nil || body.Decode(&given) != nil {
		return p, errors.New(`the parameters must be such as {"players":2,"on_drop":"pause"}`)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(paramNames, name) {
			return p, fmt.Errorf("unknown parameter %.40q: lockstep has %s", name, strings.Join(paramNames, ", "))
		}
	}
	p.LateMS, p.CheckpointEvery = cmp.Or(p.LateMS, 200), cmp.Or(p.CheckpointEvery, 120)
	p.MaxHistory = cmp.Or(p.MaxHistory, match.MaxHistory)
	switch {
	case p.Players < 1 || p.Players > match.MaxPlayers:
		return p, fmt.Errorf(`players is %d: it must be from 1 to %d, as in {"players":2,"on_drop":"pause"}`, p.Players, match.MaxPlayers)
	case p.OnDrop != match.Pause && p.OnDrop != match.Neutral:
		return p, fmt.Errorf("on_drop is %.40q: choose pause or neutral", p.OnDrop)
	case p.LateMS < 1 || p.LateMS > 10_000:
		return p, fmt.Errorf("late_ms is %d: it must be from 1 to 10000", p.LateMS)
	case p.CheckpointEvery < 10 || p.CheckpointEvery > 480:
		// A client can go back about a thousand frames, which must reach the checkpoint.
		return p, fmt.Errorf("checkpoint_every is %d: it must be from 10 to 480", p.CheckpointEvery)
	case p.MaxHistory < 4*p.CheckpointEvery || p.MaxHistory > match.MaxHistory:
		return p, fmt.Errorf("max_history is %d: it must be from %d, which is four checkpoints, to %d", p.MaxHistory, 4*p.CheckpointEvery, match.MaxHistory)
	}
	return p, nil
}
