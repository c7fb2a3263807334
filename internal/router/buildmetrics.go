package router

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/game/deployment"
)

// These have series only for deployed games, of which there are at most limits.DeployedGames.
var (
	rolloutDesc = prometheus.NewDesc("roomd_cluster_rollout_rooms",
		"A deployed game's open rooms, by how far they are from its current build.", []string{"game", "state"}, nil)
	buildHostsDesc = prometheus.NewDesc("roomd_cluster_build_hosts",
		"Hosts, by whether they can run a deployed game's current build.", []string{"game", "state"}, nil)
	stoppedDesc = prometheus.NewDesc("roomd_cluster_build_stopped",
		"1 if a game's newest build was rolled back for failing rooms, and else 0.", []string{"game"}, nil)
)

// collectBuilds gives the gauges of each deployed game.
func (r *Router) collectBuilds(gauge func(desc *prometheus.Desc, n int, labels ...string)) {
	fleet := r.fleet()
	for game, d := range r.cache.Deployments() {
		records, current := r.cache.RoomsOf(game), deployment.Current(d).GetId()
		rollout := fleet.Rollout(d, records)
		rooms := map[string]int{"moved": 0, "moving": int(rollout.GetMoving()), "finishing": int(rollout.GetFinishing()), "blocked": int(rollout.GetBlocked())}
		for _, record := range records {
			if record.GetLastBuild() == current {
				rooms["moved"]++
			}
		}
		for state, n := range rooms {
			gauge(rolloutDesc, n, game, state)
		}
		for state, n := range hostsByAbility(fleet, current) {
			gauge(buildHostsDesc, n, game, state)
		}
		stopped := 0
		if builds := d.GetBuilds(); len(builds) > 0 && builds[0].GetStopped() != "" {
			stopped = 1
		}
		gauge(stoppedDesc, stopped, game)
	}
}

// hostsByAbility keeps apart the hosts with no Node, since those may be meant for Go games.
func hostsByAbility(fleet drain.Fleet, build string) map[string]int {
	hosts := map[string]int{"able": 0, "failed": 0, "no_node": 0}
	for _, host := range fleet {
		switch {
		case host.Record.GetNode() == "":
			hosts["no_node"]++
		case host.CannotRun(build) != "":
			hosts["failed"]++
		default:
			hosts["able"]++
		}
	}
	return hosts
}
