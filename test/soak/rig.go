package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	steadyHost    = "host-1"
	restartedHost = "host-2"
	// samples is how many a run takes, whatever its length.
	samples = 120
)

// rig is a cluster, and what drives and measures it.
type rig struct {
	*cluster.Cluster
	host    cluster.Spec
	routers []string
	backend *client.Client
	meter   *meter
	counts  counts
	dir     string
}

func startRig(ctx context.Context, retention time.Duration) (_ *rig, err error) {
	r := new(rig)
	defer func() {
		if err != nil {
			err = errors.Join(err, r.close())
		}
	}()
	if r.host.Binary, err = r.buildHost(); err != nil {
		return nil, err
	}
	// Setting GOGC takes away the ballast, under which a small leak would hide.
	r.host.Env = append(r.host.Env, "GOGC=100")
	router := cluster.Spec{Env: r.host.Env, Flags: []string{"--retention=" + retention.String(), "--event-retention=" + retention.String()}}
	if r.Cluster, err = cluster.Start(ctx, cluster.Options{Routers: 2, Hosts: 2, Router: router, Host: r.host}); err != nil {
		return nil, err
	}
	r.routers = r.Addrs()
	if r.backend, err = client.Dial(client.Options{Addrs: r.routers, Token: r.AdminToken}); err != nil {
		return nil, err
	}
	if r.meter, err = newMeter(r.Cluster); err != nil {
		return nil, err
	}
	return r, r.Apply(ctx, roomTypes...)
}

// buildHost keeps a copy, so that a build during the run does not change what restarts.
func (r *rig) buildHost() (string, error) {
	built, err := cluster.Build("./test/probe/host")
	if err != nil {
		return "", err
	}
	binary, err := os.ReadFile(built)
	if err != nil {
		return "", err
	}
	if r.dir, err = os.MkdirTemp("", "roomd-soak-"); err != nil {
		return "", err
	}
	path := filepath.Join(r.dir, filepath.Base(built))
	return path, os.WriteFile(path, binary, 0o700)
}

func (r *rig) close() (err error) {
	if r.backend != nil {
		r.backend.Close()
	}
	if r.meter != nil {
		r.meter.close()
	}
	if r.Cluster != nil {
		err = r.Close()
	}
	return errors.Join(err, os.RemoveAll(r.dir))
}

// warnings is the logs, without their many lines about rooms that did well.
func (r *rig) warnings() string {
	return strings.Join(slices.DeleteFunc(strings.Split(r.Logs(), "\n"), func(line string) bool { return strings.Contains(line, "level=INFO") }), "\n")
}

// warmUp plays each kind of room once, and measures the cluster when they are gone.
func (r *rig) warmUp(ctx context.Context, timeout time.Duration) (sample, error) {
	var group errgroup.Group
	for n := range kinds {
		group.Go(func() error { return r.playRoom(ctx, n) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	empty := func(s sample) bool { return s.value(roomRecords)+s.value(logBytes)+s.value(eventBytes) == 0 }
	s, err := r.settle(ctx, timeout, empty)
	if err == nil && !empty(s) {
		err = fmt.Errorf("after %s the stores still hold %d rooms, %d bytes of logs and %d of events",
			timeout, s.value(roomRecords), s.value(logBytes), s.value(eventBytes))
	}
	return s, err
}

// settle returns the first sample that is done, or the last one after the timeout.
func (r *rig) settle(ctx context.Context, timeout time.Duration, done func(sample) bool) (sample, error) {
	for deadline := time.Now().Add(timeout); ; task.Sleep(ctx, 100*time.Millisecond) {
		// The live heap is known only as of a collection, which the garbage of these scrapes brings on.
		s, err := r.meter.sample(ctx)
		if err != nil || done(s) || time.Now().After(deadline) {
			return s, err
		}
	}
}

// churn plays rooms and disturbs hosts for a time, and returns the samples that it took meanwhile.
func (r *rig) churn(ctx context.Context, duration time.Duration, rooms int) (during []sample, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	going, stop := context.WithTimeout(ctx, duration)
	defer stop()
	for worker := range rooms {
		group.Go(func() (err error) {
			for round := 0; going.Err() == nil && err == nil; round++ {
				err = r.playRoom(ctx, kinds+round*rooms+(worker+round)%rooms)
			}
			return err
		})
	}
	group.Go(func() error { return r.follow(going) })
	group.Go(func() (err error) {
		faults := []func(context.Context) error{r.drain, r.kill, r.terminate}
		for n := 0; err == nil && task.Sleep(going, min(duration/8, 20*time.Second)); n++ {
			err = faults[n%len(faults)](ctx)
		}
		return err
	})
	group.Go(func() error {
		for task.Sleep(going, duration/samples) {
			s, err := r.meter.sample(ctx)
			if err != nil {
				return err
			}
			during = append(during, s)
		}
		return nil
	})
	err := group.Wait()
	return during, err
}

// follow reads the event stream as a backend does, and starts afresh if it falls behind the retention.
func (r *rig) follow(ctx context.Context) error {
	for ctx.Err() == nil {
		for _, err := range r.backend.Events(ctx, client.EventsOptions{FromNow: true}) {
			if err == nil {
				r.counts.add(events)
			} else if ctx.Err() == nil && !errors.Is(err, client.ErrCursorExpired) {
				return fmt.Errorf("read events: %w", err)
			}
		}
	}
	return nil
}

func (r *rig) drain(ctx context.Context) error {
	if _, err := r.Operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: steadyHost}); err != nil {
		return fmt.Errorf("drain %s: %w", steadyHost, err)
	}
	err := cluster.Eventually(ctx, func() error {
		drain, err := r.DrainOf(ctx, steadyHost)
		if left := len(drain.GetRooms()); left > 0 {
			return fmt.Errorf("%s still has %d rooms", steadyHost, left)
		}
		return err
	})
	if err == nil {
		err = r.Undrain(ctx, steadyHost)
	}
	r.counts.add(drains)
	return err
}

func (r *rig) kill(ctx context.Context) error {
	r.counts.add(kills)
	return r.restart(ctx, func(host *cluster.Process) error {
		host.Kill()
		return nil
	})
}

func (r *rig) terminate(ctx context.Context) error {
	r.counts.add(stops)
	return r.restart(ctx, func(host *cluster.Process) error { return errors.Join(host.Signal(syscall.SIGTERM), host.Wait()) })
}

func (r *rig) restart(ctx context.Context, end func(*cluster.Process) error) error {
	r.meter.mu.Lock()
	defer r.meter.mu.Unlock()
	if err := end(r.Host(restartedHost)); err != nil {
		return fmt.Errorf("stop %s: %w", restartedHost, err)
	}
	spec := r.host
	spec.Name = restartedHost
	_, err := r.AddHost(ctx, spec)
	return err
}
