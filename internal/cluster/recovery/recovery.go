// Package recovery rebuilds the rooms' records from their logs, after etcd was
// lost or restored from an older copy. It is also how an operator gives up the
// rooms whose state NATS has lost.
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
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

const (
	// leaseTimeout outlasts the lease of a dead router, which a restored etcd starts afresh.
	leaseTimeout = 8 * time.Second
	leasePoll    = 100 * time.Millisecond
	// parallel is how many rooms are read or written at once.
	parallel = 16
)

var (
	// ErrRouters is the refusal that Options.Force overrides.
	ErrRouters = errors.New("routers are running")
	// ErrWrongStore is the refusal that Options.AcceptLoss overrides.
	ErrWrongStore = errors.New("this NATS is not the one that the cluster wrote to")
)

// Options change a run.
type Options struct {
	DryRun bool
	Force  bool
	// AcceptLoss takes this NATS as the cluster's, and closes the rooms whose state it lacks.
	AcceptLoss bool
	// Waiting, if set, is called once before a wait for routers' leases to run out.
	Waiting func()
}

// Report is what a run did, or under DryRun would do.
type Report struct {
	Rooms []Room `json:"rooms"` // by id
	// AppliedTypes counts the applied room types that etcd holds.
	AppliedTypes int `json:"appliedTypes"`
	// OnlyStreams names the streams that were lost, if the rooms of the others were left to play on.
	OnlyStreams []string `json:"onlyStreams,omitempty"`
}

// Run brings etcd into line with the logs. After an error it may be run again.
func Run(ctx context.Context, store *presence.Store, logs *snapshot.Store, options Options) (Report, error) {
	all, err := compare(ctx, store, logs)
	if err != nil {
		return Report{}, err
	}
	chosen, partly, err := choose(ctx, store, all, options)
	if err != nil {
		return Report{}, err
	}
	survey, logged, err := chosen.survey(ctx, store, logs, partly)
	if err != nil {
		return Report{}, err
	}
	steps, err := plan(ctx, logs, survey, logged, options.AcceptLoss)
	if err != nil {
		return Report{}, err
	}
	if !options.DryRun && len(logged) == 0 && slices.ContainsFunc(steps, func(s step) bool { return s.Action == Removed }) {
		return Report{}, fmt.Errorf("%w, or holds no room's log any more", ErrWrongStore)
	}
	if !options.DryRun {
		if err := write(ctx, store, steps); err != nil {
			return Report{}, err
		}
		// This comes last, since it lets routers and hosts that wait go on.
		if err := chosen.adopt(ctx, store, logs); err != nil {
			return Report{}, err
		}
	}
	report := Report{Rooms: make([]Room, len(steps)), AppliedTypes: len(survey.Types)}
	if partly {
		report.OnlyStreams = chosen.names()
	}
	for i, s := range steps {
		report.Rooms[i] = s.Room
	}
	return report, nil
}

// choose returns the streams to recover, or refuses. No room runs on a foreign stream, so if
// routers are running it partly recovers the cluster: only those streams, while the others play on.
func choose(ctx context.Context, store *presence.Store, all streams, options Options) (chosen streams, partly bool, err error) {
	switch foreign := all.foreign(); {
	case len(foreign) == len(all) && !options.AcceptLoss:
		return nil, false, ErrWrongStore
	case len(foreign) > 0 && !options.AcceptLoss:
		return nil, false, fmt.Errorf("%w, or has lost %s", ErrWrongStore, strings.Join(foreign.names(), ", "))
	case len(foreign) == len(all) || options.Force:
	case len(foreign) > 0:
		if routers, err := store.Routers(ctx); routers > 0 || err != nil {
			return foreign, true, err
		}
	case !options.DryRun:
		err = awaitNoRouters(ctx, store, options.Waiting)
	}
	return all, false, err
}

func awaitNoRouters(ctx context.Context, store *presence.Store, waiting func()) error {
	for giveUp := time.Now().Add(leaseTimeout); ; waiting = nil {
		n, err := store.Routers(ctx)
		switch {
		case err != nil || n == 0:
			return err
		case time.Now().After(giveUp):
			return fmt.Errorf("%w (%d), and recovery would interrupt every room: stop them first", ErrRouters, n)
		case waiting != nil:
			waiting()
		}
		if !task.Sleep(ctx, leasePoll) {
			return ctx.Err()
		}
	}
}

func plan(ctx context.Context, logs *snapshot.Store, survey presence.Survey, logged []string, acceptLoss bool) ([]step, error) {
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
		case !hasLog && acceptLoss:
			steps[i] = giveUp(time.Now(), old)
		case !hasLog:
			steps[i] = fromRecord(old, Removed, "it has no log: it closed and was swept, or NATS lost it")
		default:
			group.Go(func() (err error) {
				steps[i], err = examine(ctx, logs, id, old, acceptLoss)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	resolveDuplicates(steps)
	return steps, nil
}

func examine(ctx context.Context, logs *snapshot.Store, id string, old *presence.Room, acceptLoss bool) (step, error) {
	head, err := logs.Read(ctx, id)
	switch {
	case err == nil:
		return fromLog(time.Now(), id, old, head), nil
	case !errors.Is(err, snapshot.ErrUnreadable) && !errors.Is(err, snapshot.ErrNewerFormat):
		return step{}, err
	case old != nil && acceptLoss && errors.Is(err, snapshot.ErrMissing):
		return giveUp(time.Now(), old), nil
	case old != nil:
		return fromRecord(old, Unreadable, errors.Unwrap(err).Error()), nil
	}
	return step{Room: Room{ID: id}}.as(Unreadable, errors.Unwrap(err).Error()), nil
}

// write ends rooms before it opens any, so that no two open rooms ever share a key.
func write(ctx context.Context, store *presence.Store, steps []step) error {
	for _, actions := range [][]Action{{Closed, Removed, Lost}, {Updated}, {Rebuilt}} {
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
