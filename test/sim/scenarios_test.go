package sim

import (
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

const ms, second = time.Millisecond, time.Second

// Each of these once broke a promise. Seeds change with the code, so the faults
// are written out, and are played with many different delays.
var scenarios = map[string]struct {
	options []probe.Option
	faults  []Fault
	// sweep is how much later than written the last fault may be injected.
	sweep time.Duration
}{
	"a route to NATS that flaps does not double the unprotected time": {
		options: []probe.Option{probe.MaxUnprotected(5 * second)},
		faults: []Fault{
			{At: second, For: 10 * second, Kind: Flap, Target: Owner, Peer: NATS},
			{At: 10500 * ms, For: second, Kind: Kill, Target: Owner},
		},
	},
	"a player who enters after a slow write is told that the room is still behind": {
		options: []probe.Option{probe.MaxUnprotected(5 * second)},
		faults: []Fault{
			{At: 150 * ms, For: 9 * second, Kind: Flap, Target: Owner, Peer: NATS},
			{At: 5200 * ms, For: second, Kind: Kill, Target: Owner},
		},
	},
	"a claimer that is paused between stale reads does not close the room": {
		faults: []Fault{
			{At: 300 * ms, For: 800 * ms, Kind: StaleReads},
			{At: 300 * ms, For: second, Kind: Kill, Target: Owner},
			{At: 315 * ms, For: 1500 * ms, Kind: Freeze, Target: Owner},
		},
		sweep: 30 * ms,
	},
	"a router without etcd lets its players follow their room": {
		options: []probe.Option{probe.Grace(3 * second)},
		faults: []Fault{
			{At: second, For: 9 * second, Kind: Cut, Target: Follower, Peer: Etcd},
			{At: 3500 * ms, For: 7 * second, Kind: Kill, Target: Owner},
		},
	},
	"a router without etcd sends away players whose room is on a host that it does not know": {
		options: []probe.Option{probe.Grace(3 * second)},
		faults: []Fault{
			{At: second, For: 9 * second, Kind: Cut, Target: Follower, Peer: Etcd},
			{At: 2 * second, For: 100 * ms, Kind: Kill, Target: Spare},
			{At: 3500 * ms, For: 7 * second, Kind: Kill, Target: Owner},
		},
	},
}

func TestScenarios(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			const runs = 30
			for seed := range uint64(runs) {
				s := Scenario{Seed: seed, Hosts: 2, Faults: append([]Fault(nil), scenario.faults...)}
				s.Rooms = []*roomdv1.RoomType{probe.Type("room", append(scenario.options, probe.TickRate(5), probe.SnapshotInterval(300*ms))...)}
				s.Faults[len(s.Faults)-1].At += scenario.sweep * time.Duration(seed) / runs
				if result := run(t, s); result.Err != nil || result.Totals.Expired > 0 {
					t.Fatalf("seed %d: %d seats expired; %v", seed, result.Totals.Expired, result.Err)
				}
			}
		})
	}
}
