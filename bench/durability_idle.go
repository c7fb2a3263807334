package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// idleTarget is the percentage of a core that all the idle rooms may add to their host. It allows for noise.
const idleTarget = 0.5

func (d *durability) watchIdle(ctx context.Context, s *testbed, results *report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	empty, _, err := s.measureIdle(ctx)
	if err != nil {
		return err
	}
	if _, err := s.seatTallies(ctx, d.Idle, roomdv1.Durability_DURABILITY_SEEN, 0); err != nil {
		return err
	}
	filled, written, err := s.measureIdle(ctx)
	if err != nil {
		return err
	}
	if written > 0 {
		return fmt.Errorf("%d idle rooms were written within %s", written, seenWindow)
	}
	results.add(figure{Name: "idle_written", Value: float64(written), Unit: "rooms"})
	if runtime.GOOS != "linux" {
		progress("The host's CPU is measured only on Linux.")
		return nil
	}
	results.add(
		figure{Name: "idle_cpu_no_rooms", Value: empty, Unit: "% of a core"},
		figure{Name: "idle_cpu_all_rooms", Value: filled, Unit: "% of a core"},
		figure{Name: "idle_cpu_added", Value: max(0, filled-empty), Unit: "% of a core", AtMost: idleTarget},
	)
	return nil
}

// measureIdle leaves the cluster alone, and returns the percentage of a core that its
// host used, and how many rooms were written meanwhile.
func (s *testbed) measureIdle(ctx context.Context) (cpu float64, written int, err error) {
	var used [2]time.Duration
	for i, wait := range []time.Duration{time.Second, seenWindow} {
		if err := sleep(ctx, wait); err != nil {
			return 0, 0, err
		}
		if used[i], err = timeOnCPU(s.Hosts[0].PID); err != nil && runtime.GOOS == "linux" {
			return 0, 0, err
		}
	}
	written, err = s.writtenSince(ctx, time.Now().Add(-seenWindow))
	return 100 * float64(used[1]-used[0]) / float64(seenWindow), written, err
}

func (s *testbed) writtenSince(ctx context.Context, since time.Time) (rooms int, err error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	logs, err := snapshot.Connect(ctx, []string{s.NATS.Addr()}, secure.Access{}, 1)
	if err != nil {
		return 0, err
	}
	defer logs.Close()
	ids, err := logs.Rooms(ctx)
	for _, id := range ids {
		head, err := logs.Read(ctx, id)
		if err != nil {
			return 0, err
		}
		if head.Entry.GetWrittenAt().AsTime().After(since) {
			rooms++
		}
	}
	return rooms, err
}
