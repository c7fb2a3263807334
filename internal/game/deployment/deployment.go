// Package deployment holds the rules for a TypeScript game's list of builds:
// which is current, what a deploy or a rollback makes of the list, and which
// builds are kept.
//
// It never alters a list that it is given.
package deployment

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// kept is how many of a game's builds are kept although they have no room.
const kept = 5

// All is the deployments of a cluster, by game. It is replaced, never changed.
type All map[string]*clusterpb.Deployment

// Current is the build that rooms go to, or nil if the game is not deployed.
func Current(d *clusterpb.Deployment) *clusterpb.DeployedBuild { return standing(d, 0) }

// Previous is the build that a rollback returns to, or nil.
func Previous(d *clusterpb.Deployment) *clusterpb.DeployedBuild { return standing(d, 1) }

// standing is the nth of the builds that are not withdrawn, from 0.
func standing(d *clusterpb.Deployment, n int) *clusterpb.DeployedBuild {
	for _, build := range d.GetBuilds() {
		if build.GetWithdrawn() {
			continue
		}
		if n--; n < 0 {
			return build
		}
	}
	return nil
}

// Find returns the build with an id, or nil.
func Find(d *clusterpb.Deployment, id string) *clusterpb.DeployedBuild {
	for _, build := range d.GetBuilds() {
		if build.GetId() == id {
			return build
		}
	}
	return nil
}

// RolledBack reports whether the current build became so by a rollback.
func RolledBack(d *clusterpb.Deployment) bool {
	return len(d.GetBuilds()) > 0 && d.GetBuilds()[0].GetWithdrawn()
}

// Deploy makes a build the newest, and so current.
func Deploy(d *clusterpb.Deployment, build *clusterpb.DeployedBuild, now time.Time) *clusterpb.Deployment {
	others := slices.DeleteFunc(slices.Clone(d.GetBuilds()), func(b *clusterpb.DeployedBuild) bool { return b.GetId() == build.GetId() })
	return &clusterpb.Deployment{Builds: slices.Insert(others, 0, build), ChangedAt: timestamppb.New(now)}
}

// RollBack makes a listed build current, by withdrawing those that came after it.
// Stopped is how they failed, or empty if an operator asks.
func RollBack(d *clusterpb.Deployment, to, stopped string, now time.Time) *clusterpb.Deployment {
	d = proto.CloneOf(d)
	d.ChangedAt = timestamppb.New(now)
	for _, build := range d.Builds {
		if build.GetId() == to {
			build.Withdrawn, build.Stopped = false, ""
			break
		}
		if !build.GetWithdrawn() {
			build.Withdrawn, build.Stopped = true, stopped
		}
	}
	return d
}

// Prune drops the builds past the newest few, but for those that a room needs
// and those that are current or previous. If there are none to drop, it returns d.
func Prune(d *clusterpb.Deployment, rooms []*clusterpb.RoomRecord) *clusterpb.Deployment {
	if len(d.GetBuilds()) <= kept {
		return d
	}
	needed := map[string]bool{Current(d).GetId(): true, Previous(d).GetId(): true}
	for _, room := range rooms {
		needed[room.GetBuild()], needed[room.GetLastBuild()] = true, true
	}
	pruned := proto.CloneOf(d)
	older := slices.DeleteFunc(pruned.Builds[kept:], func(b *clusterpb.DeployedBuild) bool { return !needed[b.GetId()] })
	if pruned.Builds = pruned.Builds[:kept+len(older)]; len(pruned.Builds) == len(d.GetBuilds()) {
		return d
	}
	return pruned
}
