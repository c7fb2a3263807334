package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// stream is one stream of logs that etcd or NATS knows of.
type stream struct {
	number logstream.Number
	snapshot.Position
	// foreign is whether NATS has another in its place, or with missing, none.
	foreign, missing bool
}

type streams []stream

// compare finds each stream in NATS, and whether that is the one that etcd records.
func compare(ctx context.Context, store *presence.Store, logs *snapshot.Store) (all streams, _ error) {
	ledger, hasRooms, err := store.UpdateLedger(ctx, func(*clusterpb.Ledger) {})
	if err != nil {
		return nil, fmt.Errorf("ask etcd which NATS is this cluster's: %w", err)
	}
	for n := range logstream.UpTo(max(snapshot.Pages(ledger), logs.Streams())) {
		s := stream{number: n}
		switch s.Position, err = logs.Position(ctx, n); {
		case errors.Is(err, snapshot.ErrNoStream):
			s.foreign, s.missing = true, true
		case err != nil:
			return nil, err
		case snapshot.Page(ledger, n).GetIdentity() != "":
			s.foreign = snapshot.Page(ledger, n).GetIdentity() != s.Identity
		case n == logstream.First:
			s.foreign = hasRooms && s.Last == 0
		default:
			s.foreign = all[0].foreign && !all[0].missing // etcd is from before a raise, or this is another cluster's
		}
		all = append(all, s)
	}
	return all, nil
}

func (all streams) foreign() streams {
	return slices.DeleteFunc(slices.Clone(all), func(s stream) bool { return !s.foreign })
}

func (all streams) names() (names []string) {
	for _, s := range all {
		names = append(names, s.number.Name())
	}
	return names
}

// survey reads the records of the streams' rooms, and lists their logs in order.
func (all streams) survey(ctx context.Context, store *presence.Store, logs *snapshot.Store, onlyThese bool) (survey presence.Survey, logged []string, err error) {
	// Records first: a log is begun before its record, so none can seem to be missing.
	if survey, err = store.Survey(ctx); err != nil {
		return survey, nil, err
	}
	elsewhere := func(id string) bool {
		return onlyThese && !slices.ContainsFunc(all, func(s stream) bool { return s.number == logstream.Of(id) })
	}
	maps.DeleteFunc(survey.Rooms, func(id string, _ *presence.Room) bool { return elsewhere(id) })
	maps.DeleteFunc(survey.Unreadable, func(id string, _ error) bool { return elsewhere(id) })
	for _, s := range all {
		if !s.missing {
			ids, err := logs.RoomsIn(ctx, s.number)
			if err != nil {
				return survey, nil, err
			}
			logged = append(logged, ids...)
		}
	}
	slices.Sort(logged)
	return survey, logged, nil
}

// adopt makes the streams the cluster's, and those that are missing anew. If one replaces another, any of its logs may be out of date.
func (all streams) adopt(ctx context.Context, store *presence.Store, logs *snapshot.Store) (err error) {
	for i, s := range all {
		if s.missing && err == nil {
			all[i].Position, err = logs.MakeAnew(ctx, s.number)
		}
	}
	if err == nil {
		_, _, err = store.UpdateLedger(ctx, func(ledger *clusterpb.Ledger) {
			for _, s := range all {
				if s.number == snapshot.Pages(ledger)+1 {
					ledger.Later = append(ledger.Later, new(clusterpb.Ledger))
				}
				if page := snapshot.Page(ledger, s.number); page != nil {
					s.enter(page)
				}
			}
		})
	}
	if err != nil {
		return fmt.Errorf("note which NATS is this cluster's: %w: it is safe to run this again", err)
	}
	return nil
}

func (s stream) enter(page *clusterpb.Ledger) {
	if page.GetIdentity() != "" && page.GetIdentity() != s.Identity {
		page.Reached, page.Kept, page.Losses = s.Last, s.Last, page.GetLosses()+1
	}
	page.Identity, page.Vacant = s.Identity, s.Last
}
