package supervisor

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
)

// repeatOrder is how long an order is given to show in the host's report.
const repeatOrder = time.Second

type sentOrder struct {
	order  *clusterpb.Order
	stream *link.Stream
	at     time.Time
}

// round plans the rooms, and makes their writes together.
func (s *Supervisor) round(ctx context.Context, ids map[string]bool) {
	hosts := s.Cache.Hosts()
	world := &drain.World{
		Now:     s.lastRound,
		Uptime:  s.uptime,
		Steady:  s.lastRound.Sub(s.steadySince) >= steadyAfter && !s.Debugging,
		Fleet:   s.Links.Fleet(hosts),
		Servers: link.Authorities(s.Cache.Servers()),
	}
	world.SickStreams = s.sickStreams
	s.Logs.Doubt(world.Fleet.SickStreams()) // so that this router finds out whether the fault is the stream's or the host's
	s.storeFull = slices.ContainsFunc(world.Fleet, FindsStoreFull)
	for _, host := range s.term.planner.Suspect(world) {
		s.Log.Warn("a silent host whose rooms were moved is alive, and gets longer next time", "host", host.Name())
		s.WrongGuess()
	}
	s.forgetDeadHosts(ctx, world, hosts)
	s.drainFailingHosts(ctx, world)
	if s.stopFailingBuilds(ctx, world) {
		s.Changed(presence.Change{Rooms: slices.Collect(maps.Keys(ids))})
		return // the fleet in hand has the old builds
	}
	var writes []presence.Write
	for _, id := range s.withQueued(ids) {
		write, settled := s.step(ctx, world, id)
		if write.Record != nil || write.Roster != nil {
			writes, settled = append(writes, write), false
		}
		if settled {
			delete(s.term.unsettled, id)
			delete(s.term.ordered, id)
			s.term.jobs.forget(id)
		} else {
			s.term.unsettled[id] = true
		}
	}
	if len(writes) == 0 || !s.Session.Connected() {
		return
	}
	revision, err := s.Store.Commit(ctx, writes)
	if err == nil {
		// The next round must not plan from the records that this one replaced.
		err = s.Cache.Reach(ctx, revision)
	}
	if err != nil && ctx.Err() == nil && !s.term.refused {
		s.Log.Warn("rooms' records cannot be updated; trying again", "error", err)
	}
	s.term.refused = err != nil
}

// withQueued puts the first few rooms that wait to move after the others, whose
// arrival may be what they wait for. Those that must still wait then queue again.
func (s *Supervisor) withQueued(ids map[string]bool) []string {
	ordered := slices.Sorted(maps.Keys(ids))
	few := min(len(s.term.queue), 4*drain.MaxMoving)
	for _, id := range s.term.queue[:few] {
		if delete(s.term.queued, id); !ids[id] {
			ordered = append(ordered, id)
		}
	}
	s.term.queue = s.term.queue[few:]
	return ordered
}

func (s *Supervisor) step(ctx context.Context, world *drain.World, id string) (write presence.Write, settled bool) {
	revision := s.Cache.Revision()
	room := s.Cache.Room(id)
	settled = s.dropStrays(ctx, id, room, revision)
	if room == nil {
		s.term.planner.Forget(id)
		return write, settled
	}
	// Asked after the room was read, since a restore is marked before its first room. Its end replans all.
	if s.Cache.Restoring() {
		return write, true
	}
	if room.Record.GetFailingOn() != "" {
		s.term.failing[room.Record.GetSpec().GetType().GetGame()] = true
	}
	owner := s.Links.Owner(room.Record)
	report := owner.Report
	if room.Record.GetHost().GetName() == "" {
		report = s.term.jobs.result(id, room.Record.GetEpoch())
	}
	step := s.term.planner.Plan(world, drain.Room{
		Record:   room.Record,
		Revision: room.Revision,
		Report:   report,
		Awaited:  func() bool { return s.Cache.Awaited(id) },
		Masters:  link.Authorities(s.Cache.Masters(id)),
		Roster:   cmp.Or(owner.GetRoster(), room.Roster),
	})
	if step.Order != nil {
		s.order(world.Now, room.Record.GetHost(), step.Order)
	}
	if step.Queued && !s.term.queued[id] {
		s.term.queue, s.term.queued[id] = append(s.term.queue, id), true
	}
	if step.Job != drain.NoJob {
		s.term.jobs.start(step.Job, room.Record)
	}
	write = presence.Write{Room: room, Record: step.Record}
	if roster := owner.GetRoster(); roster != nil && !proto.Equal(roster, room.Roster) {
		write.Roster = roster
	}
	if step.Record != nil {
		s.logStep(world, room.Record, step.Record)
	}
	return write, settled && step.Settled
}

// dropStrays orders hosts to drop the room unless the record gives it to
// them. It reports false if a report is too new for the cache to judge.
func (s *Supervisor) dropStrays(ctx context.Context, id string, room *presence.Room, revision int64) (judged bool) {
	judged = true
	for _, report := range s.Links.Reports(id) {
		switch {
		case room == nil && !s.gone(ctx, id, report.GetRevision()),
			room != nil && room.Record.GetEpoch() < report.GetEpoch() && revision < report.GetRevision():
			judged = false
		case room == nil || drain.Stray(report.Stream.Host, report.Report, room.Record):
			report.Stream.Order(&clusterpb.Order{RoomId: id, Epoch: report.GetEpoch(), Action: &clusterpb.Order_Drop{Drop: true}})
		}
	}
	return judged
}

// gone asks etcd itself when the cache is behind the report, since after a restore the cache stays behind.
func (s *Supervisor) gone(ctx context.Context, id string, revision int64) bool {
	if s.Cache.Gone(id, revision) {
		return true
	}
	if !s.Session.Connected() {
		return false
	}
	room, err := s.Cache.FindRoom(ctx, id)
	return room == nil && err == nil
}

func (s *Supervisor) order(now time.Time, host *clusterpb.HostRef, order *clusterpb.Order) {
	stream, last := s.Links.Stream(host), s.term.ordered[order.GetRoomId()]
	if stream == nil || last.stream == stream && now.Sub(last.at) < repeatOrder && repeats(last.order, order) {
		return
	}
	if stream.Order(order); order.GetClaim() != nil && order.GetEpoch() > 1 {
		s.term.resuming++
	}
	s.term.ordered[order.GetRoomId()] = sentOrder{order: order, stream: stream, at: now}
}

func repeats(last, order *clusterpb.Order) bool {
	return last.GetEpoch() == order.GetEpoch() && last.GetNoticeId() == order.GetNoticeId() &&
		reflect.TypeOf(last.GetAction()) == reflect.TypeOf(order.GetAction())
}

func (s *Supervisor) logStep(world *drain.World, old, next *clusterpb.RoomRecord) {
	if !s.Session.Connected() || s.term.refused && s.term.unsettled[old.GetSpec().GetId()] {
		return // every round would say it again
	}
	log := s.Log.With("room", old.GetSpec().GetId(), "epoch", next.GetEpoch())
	switch {
	case next.GetPublished():
	case next.GetEnding() != nil:
		log.Info("closing a room", "reason", next.GetEnding().GetReason(), "detail", next.GetEnding().GetDetail())
	case next.GetHost() == nil && slices.ContainsFunc(world.Fleet, func(h *drain.Host) bool { return h.Leased && h.Contact == drain.Dialing }):
		log.Info("a room waits for hosts to be dialled")
	case next.GetHost() == nil:
		log.Warn("a room has no host", "detail", next.GetDetail())
	case next.GetEpoch() > max(old.GetEpoch(), 1) && next.GetHost().GetName() != "":
		log.Info("moving a room", "from", old.GetHost().GetName(), "to", next.GetHost().GetName())
	}
}
