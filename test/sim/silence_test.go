package sim

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// silenceAt leaves hosts and routers the time to learn of each other.
const silenceAt = 2 * second

func all(kind Kind, length time.Duration, targets ...Role) (faults []Fault) {
	for _, target := range targets {
		faults = append(faults, Fault{At: silenceAt, For: length, Kind: kind, Target: target})
	}
	return faults
}

func cutOff(kind Kind, length time.Duration, routers ...Role) (faults []Fault) {
	for _, router := range routers {
		faults = append(faults, Fault{At: silenceAt, For: length, Kind: kind, Target: router, Peer: Owner})
	}
	return faults
}

var busy = []probe.Option{probe.DurabilitySeen, probe.TickRate(60), probe.SnapshotInterval(time.Minute)}

// Each gives the epoch at which its room must end, and the bounds of its players' longest pause.
var silences = map[string]struct {
	options     []probe.Option
	hosts       int
	faults      []Fault
	epoch       uint32
	least, most time.Duration
}{
	"a host that falls silent is replaced within a second": {faults: all(PowerOff, 5*second, Owner), epoch: 2, least: 750 * ms, most: second},
	"a type can ask for more patience": {
		options: []probe.Option{probe.FailoverAfter(1500 * ms)}, faults: all(PowerOff, 5*second, Owner), epoch: 2, least: 1500 * ms, most: 1750 * ms,
	},
	"a wrong guess costs one failover": {faults: all(Freeze, 1200*ms, Owner), epoch: 2, least: 750 * ms, most: second},
	"a room that is written at every tick is taken from a host that only NATS hears": {
		options: busy, faults: cutOff(Cut, 5*second, Supervisor, Follower), epoch: 2, most: 950 * ms,
	},
	"the same, if the host still hears the routers": {
		options: busy, faults: cutOff(CutReplies, 5*second, Supervisor, Follower), epoch: 2, most: 950 * ms,
	},

	"a short pause of a host moves nothing":            {faults: all(Freeze, 650*ms, Owner), epoch: 1},
	"a stalled supervisor moves nothing":               {faults: all(Freeze, 1500*ms, Supervisor), epoch: 1},
	"stalled routers move nothing":                     {faults: all(Freeze, 1500*ms, Supervisor, Follower), epoch: 1},
	"routers that hear no host move nothing":           {faults: append(cutOff(Cut, 1500*ms, Supervisor, Follower), Fault{At: silenceAt, For: 1500 * ms, Kind: Freeze, Target: Spare}), epoch: 1},
	"the supervisor's broken path moves nothing":       {faults: cutOff(Cut, 3*second, Supervisor), epoch: 1},
	"another router's broken path moves nothing":       {faults: cutOff(Cut, 3*second, Follower), epoch: 1},
	"a machine that sleeps with it all moves nothing":  {faults: append(all(Freeze, 10*second, Supervisor, Follower, Spare), Fault{At: silenceAt, For: 10*second + 300*ms, Kind: Freeze, Target: Owner}), epoch: 1},
	"a room that would close waits for the lease":      {options: []probe.Option{probe.CloseOnLoss}, faults: all(Isolate, 2*second, Owner), epoch: 1},
	"a room that waits for its host waits for a lease": {options: []probe.Option{probe.WaitOnLoss(time.Minute)}, faults: all(Isolate, 2*second, Owner), epoch: 1},
	"a room with nowhere to go stays":                  {hosts: 1, faults: all(Isolate, 2*second, Owner), epoch: 1},
}

func silenceScenario(seed uint64, hosts int, faults []Fault, options ...probe.Option) Scenario {
	s := Scenario{Seed: seed, Hosts: hosts, Faults: slices.Clone(faults), Rooms: []*roomdv1.RoomType{probe.Type("room", append([]probe.Option{probe.FailsOverEarly}, options...)...)}}
	for i := range s.Faults {
		s.Faults[i].At += time.Duration(seed) * 37 * ms // against the heartbeats
	}
	return s
}

func checkSilence(t *testing.T, name string) error {
	c := silences[name]
	for seed := range uint64(4) {
		result := run(t, silenceScenario(seed, cmp.Or(c.hosts, 2), c.faults, c.options...))
		if room := result.Rooms[0]; result.Err != nil || room.Epoch != c.epoch || room.Pause < c.least || c.most != 0 && room.Pause > c.most {
			return fmt.Errorf("seed %d ends at epoch %d after a pause of %s, with the error %w", seed, room.Epoch, room.Pause, result.Err)
		}
	}
	return nil
}

func TestOnlyAHostsOwnSilenceMovesItsRoomsEarly(t *testing.T) {
	for name := range silences {
		if err := checkSilence(t, name); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAHostThatFallsSilentWithARouterIsReplacedAsQuickly(t *testing.T) {
	for _, router := range []Role{Supervisor, Follower} {
		for seed := range uint64(10) {
			s := silenceScenario(seed, 2, all(PowerOff, 6*second, Owner, router))
			result := run(t, s)
			if took := result.FirstMove - s.Faults[0].At; result.Err != nil || result.Rooms[0].Epoch != 2 || took < 650*ms || took > 850*ms {
				t.Errorf("with the %s, seed %d moves the room after %s: %+v; %v", router, seed, took, result.Rooms, result.Err)
			}
		}
	}
}
