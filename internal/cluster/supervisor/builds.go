package supervisor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/game/deployment"
)

const sweepBuildsEvery = 10 * time.Second

// stopFailingBuilds rolls back each new build that is failing its rooms, and reports whether there was one.
func (s *Supervisor) stopFailingBuilds(ctx context.Context, world *drain.World) (stopped bool) {
	for _, game := range slices.Sorted(maps.Keys(s.term.failing)) {
		d := s.Cache.Deployments()[game]
		next := world.Fleet.Stopped(world.Now, d, s.Cache.RoomsOf(game))
		if next == nil {
			delete(s.term.failing, game)
		} else if !s.Session.Connected() {
			continue
		} else if err := s.Cache.SwapDeployment(ctx, game, d, next); err != nil {
			s.Log.Warn("a failing build cannot be rolled back; trying again", "error", err)
		} else {
			stopped = true
			s.Log.Error("rolling back a build", "game", game, "build", next.GetBuilds()[0].GetId(), "error", next.GetBuilds()[0].GetStopped())
		}
	}
	return stopped
}

// sweepBuilds forgets old builds that no room needs, and then removes the bundles that no game lists.
func (s *Supervisor) sweepBuilds(ctx context.Context, now time.Time) (err error) {
	for game, d := range s.Cache.Deployments() {
		if pruned := deployment.Prune(d, s.Cache.RoomsOf(game)); pruned != d {
			err = errors.Join(err, s.Cache.SwapDeployment(ctx, game, d, pruned))
		}
	}
	return errors.Join(err, s.Logs.RemoveBundles(ctx, now.Add(-orphanAge), func(id string) bool {
		all, err := s.Cache.FindDeployments(ctx)
		for _, d := range all {
			if deployment.Find(d, id) != nil {
				return true
			}
		}
		return err != nil || s.Cache.UnreadableDeployment()
	}))
}
