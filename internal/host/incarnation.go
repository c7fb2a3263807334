package host

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// errFailing ends an incarnation that the supervisor has drained as failing.
// Only a new incarnation or an expired lease lets the supervisor take rooms
// that it cannot order released, so the host starts a new one.
var errFailing = errors.New("the supervisor cannot reach this host, or it cannot write")

// runIncarnation runs one incarnation, from its registration until its rooms have stopped.
func (a *Agent) runIncarnation(ctx context.Context, store *presence.Store) error {
	session := a.newIncarnation(store)
	defer a.dropRooms()

	// The lease outlives ctx by the time that parking takes.
	var tasks task.Group
	defer tasks.Wait(ctx)
	leaseCtx, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	ended := make(chan error, 2)
	tasks.Go(ctx, func() { ended <- session.Run(leaseCtx) })
	tasks.Go(ctx, func() { ended <- watchFailing(leaseCtx, session) })

	for drained := a.newDrainWatch(); ; {
		switch err, over := task.Receive(ctx, ended, drainPoll); {
		case ctx.Err() != nil:
			return a.stopRooms(parkAll, parkTimeout)
		case errors.Is(err, errFailing):
			a.cfg.Log.Warn("giving up all rooms, to register anew", "error", errors.Join(err, a.stopRooms(byPolicy, failingParkTimeout)))
			return err
		case over:
			return errors.Join(err, a.stopRooms(parkAll, parkTimeout))
		}
		a.suspendIfCutOff(session.Leased())
		if drained.over() {
			return a.stopRooms(byPolicy, parkTimeout)
		}
	}
}

// suspendIfCutOff holds rooms still while the host has no link: all of them if
// it has no lease either, and else those whose authority cannot reach them.
// While no router hears it, it also holds those whose writes would crowd out a claim.
func (a *Agent) suspendIfCutOff(leased bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	linked, inTouch := len(a.links) > 0, a.inTouch()
	if inTouch && !a.cutOff {
		return
	}
	a.cutOff = !inTouch
	for _, r := range a.runners {
		if suspended := !linked && (!leased || r.grant != nil) || !inTouch && crowdsOutClaims(r.declared); suspended != r.suspended {
			r.suspended = suspended
			r.do(func(room *rooms.Room, now time.Time) { room.Suspend(now, suspended) })
		}
	}
}

// crowdsOutClaims reports whether a room may be given to another host while this one lives, and
// is written at every tick, so that the other would seldom get its claim in between two writes.
func crowdsOutClaims(declared *roomdv1.RoomType) bool {
	_, early := roomtype.FailoverAfter(declared)
	return early && declared.GetDurability() == roomdv1.Durability_DURABILITY_SEEN
}

func (a *Agent) dropRooms() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(a.runners)) {
		a.runners[id].drop()
	}
	clear(a.runners)
}

// newIncarnation cuts the last incarnation's links, and prepares to register a new one.
func (a *Agent) newIncarnation(store *presence.Store) *presence.HostSession {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, l := range a.links {
		l.cut(errFailing)
	}
	a.ref, a.parking = &clusterpb.HostRef{Name: a.cfg.Name, Incarnation: rand.Text()}, false
	session := store.NewHostSession(&clusterpb.HostRecord{
		Ref:         a.ref,
		Address:     a.cfg.Advertise,
		Build:       a.cfg.Build,
		Games:       a.games.Described,
		MaxRooms:    uint32(a.cfg.MaxRooms),
		StartedAt:   timestamppb.Now(),
		Node:        a.cfg.Node.Version(),
		NodeProblem: a.cfg.NoNode,
		Pid:         int32(os.Getpid()),
		ManyStreams: true,
	}, a.games.Types)
	a.session.Store(session)
	return session
}

func (a *Agent) checkIncarnation(meant string) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if a.ref == nil || a.ref.GetIncarnation() != meant {
		return apierr.New(apierr.NotFound, "another incarnation listens here")
	}
	return nil
}

// watchFailing returns errFailing once that drain has stood for its whole deadline, by this machine's clock.
func watchFailing(ctx context.Context, session *presence.HostSession) error {
	for seen := time.Duration(0); seen <= drain.FailingDeadline; {
		if !task.Sleep(ctx, time.Second) {
			return nil
		}
		if seen += time.Second; !session.Failing(ctx) {
			seen = 0
		}
	}
	return errFailing
}

func (a *Agent) status() *clusterpb.HostStatus {
	builds := a.builds.status()
	a.mu.RLock()
	defer a.mu.RUnlock()
	return &clusterpb.HostStatus{
		CannotWrite: !a.logs.Healthy(), SickStreams: a.logs.Sick(), StoreProblems: a.logs.Problems(), Shutdown: a.shutdown, Parking: a.parking, Builds: builds,
	}
}

// sendStatus sends the host's status without waiting for the next heartbeat.
// It is called with the lock held.
func (a *Agent) sendStatus() {
	for _, l := range a.links {
		l.push(downstream{status: true}, 0)
	}
}
