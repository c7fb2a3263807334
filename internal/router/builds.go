package router

import (
	"context"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (s operatorService) ListBuilds(ctx context.Context, req *roomdv1.ListBuildsRequest) (*roomdv1.ListBuildsResponse, error) {
	all := s.cache.Deployments()
	if s.session.Connected() {
		// A deploy through another router may not show yet. Without etcd, the cache is the best that there is.
		if fresh, err := s.cache.FindDeployments(ctx); err == nil {
			all = fresh
		}
	}
	games := slices.Sorted(maps.Keys(all))
	if game := req.GetGame(); game != "" {
		if games = []string{game}; all[game] == nil {
			return nil, notDeployed(game)
		}
	}
	resp := new(roomdv1.ListBuildsResponse)
	for _, game := range games {
		resp.Builds = append(resp.Builds, s.describeBuilds(game, all[game])...)
	}
	return resp, nil
}

func (r *Router) describeBuilds(game string, d *clusterpb.Deployment) (builds []*roomdv1.Build) {
	records, fleet := r.cache.RoomsOf(game), r.fleet()
	roomsOn := map[string]uint32{}
	for _, record := range records {
		roomsOn[record.GetLastBuild()]++
	}
	for _, stored := range d.GetBuilds() {
		build := describeBuild(d, stored)
		if build.Rooms = roomsOn[stored.GetId()]; stored == deployment.Current(d) {
			build.Rollout = fleet.Rollout(d, records)
		}
		for _, host := range fleet {
			if why := host.CannotRun(stored.GetId()); why != "" && (build.Rooms > 0 || build.Rollout != nil) {
				build.Problems = append(build.Problems, host.Name()+": "+why)
			}
		}
		builds = append(builds, build)
	}
	return builds
}

// describeBuild describes one of a deployment's builds, or with no deployment one that has only been tried.
func describeBuild(d *clusterpb.Deployment, stored *clusterpb.DeployedBuild) *roomdv1.Build {
	build := &roomdv1.Build{
		Id: stored.GetId(), Game: stored.GetGame().GetName(), Version: stored.GetGame().GetSchema().GetVersion(),
		Size: stored.GetSize(), DeployedAt: stored.GetDeployedAt(), DeployedBy: stored.GetDeployedBy(), Detail: stored.GetStopped(),
	}
	for _, t := range stored.GetTypes() {
		build.Types = append(build.Types, t.GetName())
	}
	switch {
	case d == nil:
	case stored == deployment.Current(d):
		build.State, build.Schema = roomdv1.BuildState_BUILD_STATE_CURRENT, stored.GetGame().GetSchema()
	case stored == deployment.Previous(d):
		build.State = roomdv1.BuildState_BUILD_STATE_PREVIOUS
	case stored.GetStopped() != "":
		build.State = roomdv1.BuildState_BUILD_STATE_STOPPED
	case stored.GetWithdrawn():
		build.State = roomdv1.BuildState_BUILD_STATE_WITHDRAWN
	default:
		build.State = roomdv1.BuildState_BUILD_STATE_OLD
	}
	return build
}
