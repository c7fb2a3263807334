package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// trialsAtOnce keeps a trial from taking much of the host's time from its rooms.
	trialsAtOnce = 2
	// maxRefusals is where a trial stops.
	maxRefusals = 3
	// maxFrames is how much of a stack a refusal shows.
	maxFrames = 5
)

// Try runs a build in processes of its own, so that it can harm no room.
func (s linkService) Try(ctx context.Context, req *clusterpb.TryRequest) (*clusterpb.TryResponse, error) {
	if err := s.authorizeHere(ctx); err != nil {
		return nil, err
	}
	if s.cfg.Node == nil || s.session.Load() == nil {
		return nil, apierr.New(apierr.Unavailable, "this host cannot run TypeScript games")
	}
	process.ExpectWork()
	bundle, err := s.logs.Bundle(ctx, req.GetBuild())
	if errors.Is(err, snapshot.ErrNoBundle) {
		return nil, apierr.New(apierr.Refused, "%v", err)
	} else if err != nil {
		return nil, err
	}
	build, err := s.cfg.Node.LoadForTrial(ctx, bundle)
	if err != nil {
		return &clusterpb.TryResponse{Refusals: []string{"it cannot start: " + withFrames(err)}}, ctx.Err()
	}
	defer build.Close()
	defer context.AfterFunc(ctx, build.Close)()
	game, types, _ := build.Describe() // loading has checked it
	resp := &clusterpb.TryResponse{Build: &clusterpb.DeployedBuild{Id: req.GetBuild(), Game: game, Types: types, Size: uint32(len(bundle))}}

	var mu sync.Mutex
	refused, failures := map[string][]string{}, 0 // rooms by cause
	trials, ctx := errgroup.WithContext(ctx)
	trials.SetLimit(trialsAtOnce)
	for _, room := range req.GetRooms() {
		mu.Lock()
		enough := failures >= maxRefusals
		mu.Unlock()
		if room.GetGame() != game.GetName() || enough || ctx.Err() != nil {
			continue
		}
		trials.Go(func() error {
			start, err := s.startForTrial(ctx, room.GetId())
			if start == nil {
				return err
			}
			err = tryRoom(build, start, room.GetFailing())
			mu.Lock()
			defer mu.Unlock()
			if resp.Tried++; err != nil {
				cause := withFrames(err)
				refused[cause], failures = append(refused[cause], "room "+room.GetId()), failures+1
			}
			return ctx.Err()
		})
	}
	err = trials.Wait()
	for _, cause := range slices.Sorted(maps.Keys(refused)) {
		resp.Refusals = append(resp.Refusals, strings.Join(refused[cause], ", ")+": "+cause)
	}
	return resp, err
}

// startForTrial returns nil if there is no state that any build would resume.
func (a *Agent) startForTrial(ctx context.Context, id string) (*roomdv1.Start, error) {
	head, err := a.logs.Read(ctx, id)
	switch {
	case errors.Is(err, snapshot.ErrMissing), errors.Is(err, snapshot.ErrUnreadable):
		return nil, nil
	case err != nil:
		return nil, err
	case head.Entry.GetEnding() != nil:
		return nil, nil
	}
	if core, err := rooms.Open(head.Entry, head.Epoch+1); err == nil && core.Start().GetResumed() && !core.Lingers() {
		return core.Start(), nil
	}
	return nil, nil
}

// tryRoom resumes a room and runs one tick of it. Once a build has claimed a room,
// its snapshot may hold fields that the old build cannot read, so this is the last easy way back.
func tryRoom(game engine.Game, start *roomdv1.Start, failing bool) (err error) {
	const attempts = 5
	for range attempts {
		if err = tryOnce(game, start, failing); !errors.Is(err, engine.ErrLost) {
			break
		}
	}
	return err
}

func tryOnce(game engine.Game, start *roomdv1.Start, failing bool) error {
	instance, _, err := game.Start(start)
	if err != nil {
		if failing && engine.Crashed(err) {
			return nil // a build need not cure every room
		}
		return err
	}
	defer instance.Close()
	if !failing {
		_, err = instance.Turn(&roomdv1.Turn{Tick: start.GetTick() + 1, TimeUs: start.GetTimeUs()})
	}
	return err
}

// withFrames is an error, and the top of its stack if the game threw it.
func withFrames(err error) string {
	lines := []string{err.Error()}
	if thrown, ok := errors.AsType[*engine.PanicError](err); ok {
		for line := range strings.Lines(thrown.Stack) {
			if strings.HasPrefix(line, "    at ") && len(lines) <= maxFrames {
				lines = append(lines, strings.TrimRight(line, "\n"))
			}
		}
	}
	return strings.Join(lines, "\n")
}
