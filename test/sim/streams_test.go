package sim

import (
	"testing"

	"github.com/roomd-dev/roomd/test/probe"
)

// The first room's stream is sick for longer than it takes to drain a failing host.
func TestASickStreamCostsOnlyItsOwnRooms(t *testing.T) {
	sick := Fault{At: second, For: 13 * second, Kind: SickStream}
	for name, c := range map[string]struct {
		faults []Fault
		moves  int // of the second room, before the stream is well
	}{
		"no host is drained":      {nil, 0},
		"another room fails over": {[]Fault{{At: 5 * second, For: 10 * second, Kind: Kill, Target: Owner, Room: 1}}, 1},
		"another room transfers":  {[]Fault{{At: 5 * second, For: 10 * second, Kind: Drain, Target: Owner, Room: 1}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			apart := 0
			for seed := range uint64(10) {
				s := Scenario{Seed: seed, Hosts: 2, Streams: 2, Faults: append([]Fault{sick}, c.faults...)}
				for _, name := range []string{"sick", "well"} {
					s.Rooms = append(s.Rooms, probe.Type(name, probe.TickRate(5), probe.SnapshotInterval(300*ms)))
				}
				result := run(t, s)
				if result.Err != nil || result.Totals.Closed > 0 || c.moves == 0 && result.Totals.Failovers+result.Totals.Transfers > 0 {
					t.Fatalf("seed %d: %+v; %v", seed, result.Totals, result.Err)
				}
				if result.Seen[RoomBesideSick] == 0 {
					continue
				}
				if apart++; result.Seen[MovedBesideSick] != c.moves {
					t.Errorf("seed %d: the room on the other stream moved %d times, want %d", seed, result.Seen[MovedBesideSick], c.moves)
				}
			}
			if apart < 2 {
				t.Errorf("only %d runs had their rooms on different streams", apart)
			}
		})
	}
}
