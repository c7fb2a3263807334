// Package recovery rebuilds the rooms' records from their logs, after etcd was
// lost or restored from an older copy.
//
// It never writes to a log, and running it twice does what running it once
// does. It needs the routers stopped, and cannot bring back what only etcd
// held: applied room types, and drains.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

const (
	// leasePatience outlasts the lease of a dead router, which a restored etcd starts afresh.
	leasePatience = 8 * time.Second
	leasePoll     = 100 * time.Millisecond
	// parallel is how many rooms are read or written at once.
	parallel = 16
)

// Refusals that Options.Force overrides.
var (
	ErrRouters = errors.New("routers are running")
	ErrNoLogs  = errors.New("NATS holds no room's log")
)

// Options change a run.
type Options struct {
	DryRun bool
	Force  bool
	// Waiting, if set, is called once before a wait for routers' leases to run out.
	Waiting func()
}

// Report is what a run did, or under DryRun would do.
type Report struct {
	Rooms []Room `json:"rooms"` // by id
	// AppliedTypes counts the applied room types that etcd holds.
	AppliedTypes int `json:"appliedTypes"`
}

// Run brings etcd into line with the logs. After an error it may be run again.
func Run(ctx context.Context, store *presence.Store, logs *snapshot.Store, options Options) (Report, error) {
	guarded := !options.Force && !options.DryRun
	if guarded {
		if err := awaitNoRouters(ctx, store, options.Waiting); err != nil {
			return Report{}, err
		}
	}
	// Records first: a log is begun before its record, so none can seem to be missing.
	survey, err := store.Survey(ctx)
	if err != nil {
		return Report{}, err
	}
	logged, err := logs.Rooms(ctx)
	if err != nil {
		return Report{}, err
	}
	steps, err := plan(ctx, logs, survey, logged)
	if err != nil {
		return Report{}, err
	}
	if guarded && len(logged) == 0 && slices.ContainsFunc(steps, func(s step) bool { return s.Action == Removed }) {
		return Report{}, fmt.Errorf("%w, so every open room would be removed: check that it is this cluster's NATS", ErrNoLogs)
	}
	if !options.DryRun {
		if err := write(ctx, store, steps); err != nil {
			return Report{}, err
		}
	}
	report := Report{Rooms: make([]Room, len(steps)), AppliedTypes: survey.AppliedTypes}
	for i, s := range steps {
		report.Rooms[i] = s.Room
	}
	return report, nil
}

func awaitNoRouters(ctx context.Context, store *presence.Store, waiting func()) error {
	for giveUp := time.Now().Add(leasePatience); ; waiting = nil {
		n, err := store.Routers(ctx)
		switch {
		case err != nil || n == 0:
			return err
		case time.Now().After(giveUp):
			return fmt.Errorf("%w (%d), and recovery would interrupt every room: stop them first", ErrRouters, n)
		case waiting != nil:
			waiting()
		}
		select {
		case <-time.After(leasePoll):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func plan(ctx context.Context, logs *snapshot.Store, survey presence.Survey, logged []string) ([]step, error) {
	slices.Sort(logged)
	ids := slices.Concat(logged, slices.Collect(maps.Keys(survey.Rooms)), slices.Collect(maps.Keys(survey.Unreadable)))
	slices.Sort(ids)
	ids = slices.Compact(ids)
	steps := make([]step, len(ids))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, id := range ids {
		_, hasLog := slices.BinarySearch(logged, id)
		switch old := survey.Rooms[id]; {
		case survey.Unreadable[id] != nil:
			steps[i] = step{Room: Room{ID: id}}.as(Unreadable, survey.Unreadable[id].Error())
		case old != nil && old.Closed():
			steps[i] = fromRecord(old, Unchanged, "it is closed")
		case !hasLog:
			steps[i] = fromRecord(old, Removed, "it has no log: it closed and was swept, or NATS lost it")
		default:
			group.Go(func() (err error) {
				steps[i], err = examine(ctx, logs, id, old)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	settle(steps)
	return steps, nil
}

func examine(ctx context.Context, logs *snapshot.Store, id string, old *presence.Room) (step, error) {
	head, err := logs.Read(ctx, id)
	switch {
	case err == nil:
		return fromLog(time.Now(), id, old, head), nil
	case !errors.Is(err, snapshot.ErrUnreadable) && !errors.Is(err, snapshot.ErrNewerFormat):
		return step{}, err
	case old != nil:
		return fromRecord(old, Unreadable, errors.Unwrap(err).Error()), nil
	}
	return step{Room: Room{ID: id}}.as(Unreadable, errors.Unwrap(err).Error()), nil
}

// write ends rooms before it opens any, so that no two open rooms ever share a key.
func write(ctx context.Context, store *presence.Store, steps []step) error {
	for _, actions := range [][]Action{{Closed, Removed}, {Updated}, {Rebuilt}} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(parallel)
		for _, s := range steps {
			if slices.Contains(actions, s.Action) {
				group.Go(func() error { return store.Replace(ctx, s.ID, s.old, s.next) })
			}
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("%w: some rooms are done, and it is safe to run this again", err)
		}
	}
	return nil
}
