package supervisor

import (
	"context"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// FindsStoreFull reports whether NATS refuses a host's writes for want of space.
// Only a writer can detect that, and it is not the host's fault.
func FindsStoreFull(host *drain.Host) bool {
	return host.Contact == drain.Up && slices.ContainsFunc(host.Status.GetStoreProblems(), func(p *roomdv1.StoreProblem) bool {
		return p.GetCode() == snapshot.DiskFull
	})
}

func (s *Supervisor) forgetDeadHosts(ctx context.Context, world *drain.World, hosts []presence.Host) {
	for i, host := range hosts {
		sure := world.Steady || s.Debugging && world.Fleet[i].Contact == drain.Refused
		if sure && host.Rooms == 0 && world.Fleet[i].Dead() && world.Fleet[i].Contact != drain.Up {
			if err := s.Store.RemoveHost(ctx, host); err != nil && ctx.Err() == nil {
				s.Log.Warn("a dead host is still listed; trying again", "error", err)
			}
		}
	}
}

func (s *Supervisor) drainFailingHosts(ctx context.Context, world *drain.World) {
	changes := s.term.planner.FailingDrains(world)
	for _, host := range world.Fleet {
		record, changed := changes[host]
		if !changed || !s.Session.Connected() {
			continue
		}
		revision, err := s.Store.SetDrain(ctx, host.Name(), clusterpb.DrainCause_DRAIN_CAUSE_HOST_FAILING, record)
		if err == nil {
			err = s.Cache.Reach(ctx, revision)
		}
		switch {
		case err != nil:
			s.Log.Warn("a failing host's drain cannot be updated; trying again", "error", err)
		case record != nil:
			s.Log.Warn("draining a host that does not answer or cannot write", "host", host.Name())
		}
	}
}
