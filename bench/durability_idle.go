package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// idleTarget is the percentage of a core that all the idle rooms may add to their host. It allows for noise.
const idleTarget = 0.5

func (d *durability) watchIdle(ctx context.Context, s *stage, results *report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	empty, _, err := s.rest(ctx)
	if err != nil {
		return err
	}
	if _, err := s.seatTallies(ctx, d.Idle, roomdv1.Durability_DURABILITY_SEEN, 0); err != nil {
		return err
	}
	filled, writes, err := s.rest(ctx)
	if err != nil {
		return err
	}
	if writes > 0 {
		return fmt.Errorf("idle rooms made %d writes in %s", writes, seenWindow)
	}
	results.add(figure{Name: "idle_writes", Value: float64(writes), Unit: "writes"})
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

// rest leaves the cluster alone, and returns the percentage of a core that its host used, and its rooms' writes.
func (s *stage) rest(ctx context.Context) (cpu float64, writes uint64, err error) {
	conn, err := nats.Connect(s.NATS.Addr())
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return 0, 0, err
	}
	var used [2]time.Duration
	var written [2]uint64
	for i, wait := range []time.Duration{time.Second, seenWindow} {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return 0, 0, ctx.Err()
		}
		stream, err := js.Stream(ctx, "ROOMD_ROOMS")
		if err != nil {
			return 0, 0, err
		}
		written[i] = stream.CachedInfo().State.LastSeq
		if used[i], err = timeOnCPU(s.Hosts[0].PID); err != nil && runtime.GOOS == "linux" {
			return 0, 0, err
		}
	}
	return 100 * float64(used[1]-used[0]) / float64(seenWindow), written[1] - written[0], nil
}

// timeOnCPU is a process's user and system time, which Linux counts in hundredths of a second.
func timeOnCPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, err
	}
	var user, system time.Duration
	fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:]))
	if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
		return 0, fmt.Errorf("read the CPU time of process %d: %w", pid, err)
	}
	return (user + system) * 10 * time.Millisecond, nil
}
