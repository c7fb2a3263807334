package drain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// offer is one build on which a host could run a room.
type offer struct {
	deployed string // its id, or empty for the host's own game
	game     *roomdv1.Game
	bar      string // what a bar names it by
}

func deployedOffer(build *clusterpb.DeployedBuild) offer {
	return offer{build.GetId(), build.GetGame(), deployedBar(build.GetId())}
}

func deployedBar(id string) string { return "deployed/" + id }

// unfit returns why the build cannot take the room, or nil.
func (o offer) unfit(record *clusterpb.RoomRecord, noun string) *obstacle {
	if o.game != nil {
		if err := entity.Compatible(record.GetSchema(), o.game); err != nil {
			return &obstacle{2, fmt.Sprintf("no ready %s can read its state: %v", noun, err)}
		}
	}
	return barredFrom(record, o.bar)
}

func barredFrom(record *clusterpb.RoomRecord, name string) *obstacle {
	for _, barred := range record.GetBarred() {
		if barred.GetBuild() == name {
			return &obstacle{3, barred.GetCause()}
		}
	}
	return nil
}

// offers lists the builds that the host has for a room, best first. A deployed game takes the
// place of a host's own. A room goes to its current build, or else stays on the one that ran it
// last; one that finishes where it is prefers that.
func (h *Host) offers(record *clusterpb.RoomRecord) (offers []offer) {
	if !h.runsGame(record) {
		return []offer{{bar: h.build()}}
	}
	declared := record.GetSpec().GetType()
	if own := h.game(declared.GetGame()); own != nil {
		offers = []offer{{"", own, h.build()}}
	}
	d := h.Deployed[declared.GetGame()]
	if d == nil {
		return offers
	}
	if ranOwn := record.GetSchema() != nil && record.GetLastBuild() == ""; !ranOwn {
		offers = nil
	}
	if last := deployment.Find(d, record.GetLastBuild()); last != nil && h.CannotRun(last.GetId()) == "" {
		offers = append(offers, deployedOffer(last))
	}
	current := deployment.Current(d)
	switch {
	case current.GetId() == record.GetLastBuild() || h.CannotRun(current.GetId()) != "":
		return offers
	case !follows(d, declared):
		return append(offers, deployedOffer(current))
	}
	return slices.Insert(offers, 0, deployedOffer(current))
}

// best is the first of the host's builds that can take the room, or else why the first cannot.
func (h *Host) best(record *clusterpb.RoomRecord, noun string) (offer, *obstacle) {
	var first *obstacle
	for _, o := range h.offers(record) {
		unfit := o.unfit(record, noun)
		if unfit == nil {
			return o, nil
		}
		first = cmp.Or(first, unfit)
	}
	return offer{}, cmp.Or(first, &obstacle{})
}

// assigned is the build on which the host, or the external authority, was given the room.
func (h *Host) assigned(record *clusterpb.RoomRecord) offer {
	name := record.GetSpec().GetType().GetGame()
	if id := record.GetBuild(); id != "" {
		return offer{id, deployment.Find(h.Deployed[name], id).GetGame(), deployedBar(id)}
	}
	return offer{"", h.game(name), h.build()}
}

// CannotRun returns why the host cannot run a deployed build, or "" if it can or has yet to try.
func (h *Host) CannotRun(build string) string {
	if h.Record.GetNode() == "" {
		return cmp.Or(h.Record.GetNodeProblem(), "it runs no TypeScript games")
	}
	return h.buildStatus(build).GetError()
}

// started reports whether the host has a deployed build running, so that a room need not wait for that.
func (h *Host) started(build string) bool {
	status := h.buildStatus(build)
	return status != nil && status.GetError() == ""
}

// Arriving reports whether a host is about to take rooms: it is being dialled, or is starting a game's current build.
func (f Fleet) Arriving() bool {
	return slices.ContainsFunc(f, func(h *Host) bool {
		for _, d := range h.Deployed {
			if h.State() == roomdv1.HostState_HOST_STATE_READY && h.Record.GetNode() != "" && h.buildStatus(deployment.Current(d).GetId()) == nil {
				return true
			}
		}
		return h.Leased && h.Contact == Dialing
	})
}

func (h *Host) buildStatus(build string) *clusterpb.BuildStatus {
	for _, status := range h.Status.GetBuilds() {
		if status.GetId() == build {
			return status
		}
	}
	return nil
}

// readiest keeps the hosts that would run the room on its game's current build, and
// of what is left those that have started their build. Either is skipped if it would leave none.
func (f Fleet) readiest(record *clusterpb.RoomRecord) Fleet {
	d := f[0].Deployed[record.GetSpec().GetType().GetGame()]
	if d == nil {
		return f
	}
	wanted := deployment.Current(d).GetId()
	if !follows(d, record.GetSpec().GetType()) {
		wanted = cmp.Or(record.GetLastBuild(), wanted)
	}
	return f.preferring(func(h *Host) bool { return h.buildFor(record) == wanted }).
		preferring(func(h *Host) bool { return h.started(h.buildFor(record)) })
}

func (h *Host) buildFor(record *clusterpb.RoomRecord) string {
	o, _ := h.best(record, "")
	return o.deployed
}

func (f Fleet) preferring(good func(*Host) bool) Fleet {
	if !slices.ContainsFunc(f, good) {
		return f
	}
	return slices.DeleteFunc(f, func(h *Host) bool { return !good(h) })
}
