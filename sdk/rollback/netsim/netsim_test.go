package netsim_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

func Example() {
	network := netsim.New(1, netsim.Conditions{Latency: 3})
	network.Send(0, 1, []byte("hello"))
	for tick := 1; network.Stats().InFlight > 0; tick++ {
		for _, packet := range network.Tick() {
			fmt.Printf("tick %d: %s from %d\n", tick, packet.Data, packet.From)
		}
	}
	// Output: tick 3: hello from 0
}

const packets = 10_000

// carry sends one packet a tick, and returns how long each arrival took.
func carry(t *testing.T, seed uint64, conditions netsim.Conditions) (delays []int, stats netsim.Stats) {
	network, buf := netsim.New(seed, conditions), make([]byte, 4)
	for tick := 0; tick < packets || stats.InFlight > 0; tick++ {
		for _, packet := range network.Tick() {
			delays = append(delays, tick-int(binary.LittleEndian.Uint32(packet.Data)))
		}
		if binary.LittleEndian.PutUint32(buf, uint32(tick)); tick < packets {
			network.Send(0, 1, buf)
		}
		if stats = network.Stats(); stats.Delivered != len(delays) || stats.Sent+stats.Duplicated != stats.Delivered+stats.Dropped+stats.InFlight {
			t.Fatalf("tick %d: %d arrivals, %+v", tick, len(delays), stats)
		}
	}
	return delays, stats
}

func TestConditionsShapeTheDeliveries(t *testing.T) {
	for _, c := range []struct {
		netsim.Conditions
		least, most int
	}{
		{netsim.Conditions{}, 1, 1},
		{netsim.Conditions{Latency: 7, Loss: 0.2, Duplicate: 0.1}, 7, 7},
		{netsim.Conditions{Latency: 7, Jitter: 2}, 5, 9},
		{netsim.Conditions{Latency: 7, Reorder: 0.1}, 7, 10},
		{netsim.Conditions{Latency: 5000}, netsim.MaxDelay, netsim.MaxDelay},
	} {
		delays, stats := carry(t, 1, c.Conditions)
		near := func(count int, share float64) bool {
			return float64(count) >= 0.9*share*packets && float64(count) <= 1.1*share*packets
		}
		if slices.Min(delays) != c.least || slices.Max(delays) != c.most || stats.Bytes != 4*packets ||
			!near(stats.Dropped, c.Loss) || !near(stats.Duplicated, (1-c.Loss)*c.Duplicate) {
			t.Errorf("%+v: delays from %d to %d, %+v", c, slices.Min(delays), slices.Max(delays), stats)
		}
	}
}

func TestTheSeedDecidesTheRun(t *testing.T) {
	conditions := netsim.Conditions{Latency: 5, Jitter: 3, Loss: 0.1, Reorder: 0.1}
	first, _ := carry(t, 1, conditions)
	again, _ := carry(t, 1, conditions)
	other, _ := carry(t, 2, conditions)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Error("want equal runs for equal seeds only")
	}
}

func TestALinkHasOneDirectionAndTheNetworkALimit(t *testing.T) {
	network := netsim.New(1, netsim.Conditions{})
	network.SetLink(0, 1, netsim.Conditions{Loss: 1})
	network.Send(0, 1, nil)
	for range netsim.MaxInFlight + 1 {
		network.Send(1, 0, nil)
	}
	if arrived := network.Tick(); len(arrived) != netsim.MaxInFlight || arrived[0].From != 1 || network.Stats().Dropped != 2 {
		t.Errorf("%+v", network.Stats())
	}
}
