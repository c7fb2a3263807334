package drain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Contact is how a router's link to a host stands.
type Contact int

// The states of a link.
const (
	Dialing Contact = iota // nothing is known yet
	Up
	Silent  // the host does not answer
	Refused // nothing listens for that incarnation
)

// Host is all that is known of one host, or of one external authority.
type Host struct {
	Record  *clusterpb.HostRecord
	Leased  bool
	Contact Contact
	Status  *clusterpb.HostStatus // the last received
	// HeardAt is when anything last came from it. Silence is 0 unless this router judges it to be silent.
	HeardAt time.Time
	Silence time.Duration
	// Routers is what it said at RoutersAt of the routers that it hears, or nil if it cannot say yet.
	Routers   *clusterpb.RoutersHeard
	RoutersAt time.Time
	// Drained is the drain stored for this incarnation, or nil.
	Drained *clusterpb.DrainRecord
	// Rooms counts its rooms, and Ticks adds up their tick rates.
	Rooms, Ticks int
	// Deployed is the cluster's TypeScript games. An external authority has none.
	Deployed deployment.All
}

// Name is the host's name.
func (h *Host) Name() string { return h.Record.GetRef().GetName() }

// Drain is the drain in force, or nil. Of two, it is the one that ends first.
func (h *Host) Drain() *clusterpb.DrainRecord {
	shutdown := h.Status.GetShutdown()
	if shutdown == nil || h.Drained != nil && h.Drained.GetDeadline().AsTime().Before(shutdown.GetDeadline().AsTime()) {
		return h.Drained
	}
	return shutdown
}

// State reports whether the host takes rooms.
func (h *Host) State() roomdv1.HostState {
	switch {
	case h.Contact != Up:
		return roomdv1.HostState_HOST_STATE_UNREACHABLE
	case h.Drain() != nil:
		return roomdv1.HostState_HOST_STATE_DRAINING
	case !h.Leased || h.Status.GetCannotWrite():
		return roomdv1.HostState_HOST_STATE_DEGRADED
	}
	return roomdv1.HostState_HOST_STATE_READY
}

// Dead reports whether the host has lost its lease, and also does not answer
// or cannot write. Losing the lease alone may be etcd's fault.
func (h *Host) Dead() bool {
	return !h.Leased && (h.Contact == Silent || h.Contact == Refused || h.Contact == Up && h.Status.GetCannotWrite())
}

func (h *Host) game(name string) *roomdv1.Game {
	for _, game := range h.Record.GetGames() {
		if game.GetName() == name {
			return game
		}
	}
	return nil
}

// load weighs a room by how often it ticks, against the size that the host claims for itself.
func (h *Host) load() float64 { return float64(h.Rooms+h.Ticks) / float64(h.Record.GetMaxRooms()) }

// Fleet is hosts, or else external authorities, by name.
type Fleet []*Host

// Host returns the host of that name, or nil.
func (f Fleet) Host(name string) *Host {
	i, found := slices.BinarySearchFunc(f, name, func(h *Host, name string) int { return cmp.Compare(h.Name(), name) })
	if !found {
		return nil
	}
	return f[i]
}

// incarnation returns the host, or nil if that incarnation is no longer registered.
func (f Fleet) incarnation(ref *clusterpb.HostRef) *Host {
	if h := f.Host(ref.GetName()); h != nil && h.Record.GetRef().GetIncarnation() == ref.GetIncarnation() {
		return h
	}
	return nil
}

// obstacle is why a host cannot take a room. A higher rank comes closer to
// taking it, and so explains better what is missing. The text names no host.
type obstacle struct {
	rank int
	text string
}

// runsGame reports whether the host would run the room's game itself, as
// against keeping the room for an external authority.
func (h *Host) runsGame(record *clusterpb.RoomRecord) bool {
	return h.Record.GetBinding() != nil || !roomtype.Delegated(record.GetSpec().GetType())
}

// build is what a bar names. An authority chooses its own, and must not get a host barred.
func (h *Host) build() string {
	if h.Record.GetBinding() != nil {
		return "authority/" + h.Record.GetBuild()
	}
	return h.Record.GetBuild()
}

// processOf is what a bar names in place of a build, to keep one authority from a room.
func processOf(ref *clusterpb.HostRef) string { return "process/" + ref.GetIncarnation() }

// obstacle returns why the host cannot take the room, or nil. Its text calls the host by noun.
func (h *Host) obstacle(record *clusterpb.RoomRecord, noun string) *obstacle {
	declared := record.GetSpec().GetType()
	binding := h.Record.GetBinding()
	granted := binding == nil || roomtype.Granted(binding.GetTypes(), declared.GetName())
	switch {
	case len(h.offers(record)) == 0 && h.Deployed[declared.GetGame()] != nil:
		why := h.CannotRun(deployment.Current(h.Deployed[declared.GetGame()]).GetId())
		// It gives way to a host that could run the game and is not ready.
		return &obstacle{0, fmt.Sprintf("no host can run the TypeScript game %q: %s", declared.GetGame(), why)}
	case len(h.offers(record)) == 0 || !granted:
		return &obstacle{}
	case h.State() == roomdv1.HostState_HOST_STATE_READY:
		return h.unfit(record, noun)
	case h.runsGame(record):
		return &obstacle{1, fmt.Sprintf("no %s that runs the game %q is ready for rooms", noun, declared.GetGame())}
	}
	return &obstacle{}
}

func (h *Host) unfit(record *clusterpb.RoomRecord, noun string) *obstacle {
	if _, unfit := h.best(record, noun); unfit != nil {
		return unfit
	}
	if barred := barredFrom(record, processOf(h.Record.GetRef())); barred != nil {
		return barred
	}
	if h.Rooms >= int(h.Record.GetMaxRooms()) {
		return &obstacle{4, fmt.Sprintf("every able %s is full", noun)}
	}
	return nil
}

// Place picks a host for a room, or returns why there is none.
func (f Fleet) Place(record *clusterpb.RoomRecord) (best *Host, why string) {
	return f.place(record, record.GetReleasedBy())
}

// place picks a host for a room that is leaving the named one, if any.
func (f Fleet) place(record *clusterpb.RoomRecord, leaving string) (best *Host, why string) {
	if roomtype.Delegated(record.GetSpec().GetType()) {
		return f.choose(record, wanted{noun: "host", none: "no host is ready for rooms", leaving: leaving})
	}
	none := fmt.Sprintf("no host runs the game %q", record.GetSpec().GetType().GetGame())
	return f.choose(record, wanted{noun: "host", none: none, only: record.GetWaitFor(), leaving: leaving})
}

// wanted describes a search of a fleet.
type wanted struct {
	noun    string // for its members
	none    string // why the search fails, if none comes close
	only    string // the one name that will do, if there is one
	leaving string // the name that the room is leaving, if there is one
}

// choose picks the least loaded member that can take the room. For a room that
// is leaving one, the build being deployed comes first, so that the room need
// not move again when the next of the old build goes.
func (f Fleet) choose(record *clusterpb.RoomRecord, w wanted) (best *Host, why string) {
	nearest := &obstacle{0, w.none}
	if w.only != "" {
		nearest = &obstacle{1, fmt.Sprintf("waiting for its %s to return", w.noun)}
	}
	var able Fleet
	for _, h := range f {
		if w.only != "" && h.Name() != w.only {
			continue
		}
		if o := h.obstacle(record, w.noun); o == nil {
			able = append(able, h)
		} else if o.rank > nearest.rank || nearest.text == w.none && o.text != "" {
			nearest = o
		}
	}
	if len(able) == 0 {
		return nil, nearest.text
	}
	able = able.preferring(func(h *Host) bool { return h.Silence == 0 }).preferring(func(h *Host) bool { return !h.cannotStore(record) }).readiest(record)
	if from := f.Host(w.leaving); from != nil {
		able = able.ofNewBuild(from.Record)
	}
	return slices.MinFunc(able, func(a, b *Host) int { return cmp.Compare(a.load(), b.load()) }), ""
}

// ofNewBuild keeps the hosts of the build that was started last, of those that
// differ from the old host's and started no earlier. With none such, it keeps all.
func (f Fleet) ofNewBuild(old *clusterpb.HostRecord) Fleet {
	var newest *clusterpb.HostRecord
	for _, h := range f {
		if h.Record.GetBuild() != old.GetBuild() && !h.Record.GetStartedAt().AsTime().Before(cmp.Or(newest, old).GetStartedAt().AsTime()) {
			newest = h.Record
		}
	}
	return slices.DeleteFunc(f, func(h *Host) bool { return newest != nil && h.Record.GetBuild() != newest.GetBuild() })
}

// takesBack reports whether a host that released a room can have it again, draining or not.
func (h *Host) takesBack(record *clusterpb.RoomRecord) bool {
	return transfersIn(h.Drain(), record.GetSpec().GetType()) && h.healthy() && h.Leased && !h.Status.GetParking() && h.unfit(record, "") == nil
}

// couldClaim reports whether a host that was picked for a room, if any was, could take it at once.
func (h *Host) couldClaim(record *clusterpb.RoomRecord) bool {
	return h != nil && h.Silence == 0 && !h.cannotStore(record)
}

func (h *Host) healthy() bool { return h.Contact == Up && !h.Status.GetCannotWrite() }

// count adds a room to the host's load, or with sign -1 takes it off.
func (h *Host) count(record *clusterpb.RoomRecord, sign int) {
	h.Rooms += sign
	h.Ticks += sign * int(record.GetSpec().GetType().GetTickRate())
}
