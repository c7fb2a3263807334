package router

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// playerTable keeps each player attached to the owner of its room. A player
// has one attachment at a time, and never one below the highest epoch that it
// has entered, so nothing from an older epoch reaches it.
type playerTable struct {
	cache    *presence.Cache
	links    *link.Pool
	stopping <-chan struct{}
	vacant   *vacancies

	mu       sync.RWMutex
	byRoom   map[string]*crowd
	byConn   map[uint64]*member
	lastConn uint64
	untold   []*member // whose Recovering may not have been sent yet
}

// member is a player in one room. The playerTable's lock guards it.
type member struct {
	*player
	room       string
	place      *list.Element  // in its crowd; nil once it is removed
	hello      *roomdv1.Hello // the client's
	resume     bool
	epoch      uint32
	lastDetail string // the detail of the last Recovering, if no Entered has followed
	done       chan error
	// unreachableFor is how long the room has counted as running while its host did not answer this router.
	unreachableFor time.Duration
}

func newPlayerTable(cache *presence.Cache, links *link.Pool, stopping <-chan struct{}) *playerTable {
	return &playerTable{
		cache: cache, links: links, stopping: stopping, vacant: newVacancies(cache, links),
		byRoom: map[string]*crowd{}, byConn: map[uint64]*member{},
	}
}

// seat keeps a player in a room until its session ends, which gives nil, or it
// is refused, or ctx ends.
func (s *playerTable) seat(ctx context.Context, p *player, id string, hello *roomdv1.Hello) error {
	m := &member{player: p, room: id, hello: hello, resume: hello.GetResume(), epoch: hello.GetEpoch(), done: make(chan error, 1)}
	if room := s.cache.Room(id); room != nil && !p.seatless() && !room.Closed() && roomtype.PlayerRun(room.Record.GetSpec().GetType()) {
		p.send(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Placed{Placed: &roomdv1.Placed{RoomId: id}}})
	}
	s.mu.Lock()
	if s.byRoom[id] == nil {
		s.byRoom[id] = new(crowd)
	}
	m.place = s.byRoom[id].members.PushBack(m)
	s.reconcile(m, s.cache.Room(id))
	s.mu.Unlock()
	if err, done := task.Receive(ctx, m.done, task.Forever); done {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(m, nil)
	return context.Cause(ctx)
}

func (s *playerTable) remove(m *member, err error) {
	if m.place == nil {
		return
	}
	s.detach(m)
	c := s.byRoom[m.room]
	if c.members.Remove(m.place); c.members.Len() == 0 {
		delete(s.byRoom, m.room)
	}
	m.place = nil
	m.done <- err
}

func (s *playerTable) changed(change presence.Change) {
	s.vacant.changed(change)
	s.mu.Lock()
	defer s.mu.Unlock()
	reconcileRoom := func(id string) {
		c := s.byRoom[id]
		if c == nil {
			return
		}
		if room := s.cache.Room(id); room == nil || !c.settled(s.links, room.Record) {
			for m := range c.all {
				s.reconcile(m, room)
			}
		}
	}
	if change.Fleet {
		for _, id := range slices.Sorted(maps.Keys(s.byRoom)) {
			reconcileRoom(id)
		}
		return
	}
	for _, id := range change.Rooms {
		reconcileRoom(id)
	}
}

// reconcile attaches a member to the host that runs its room, or sends it the reason why not.
func (s *playerTable) reconcile(m *member, room *presence.Room) {
	if room == nil {
		s.remove(m, noRoom(m.room))
		return
	}
	record := room.Record
	if at := m.attachment.Load(); at != nil && at.current(s.links, record) {
		return
	}
	s.detach(m)
	owner := latestOwner(s.links, record)
	ending := record.GetEnding()
	if owner.GetState() == clusterpb.ReportState_REPORT_STATE_CLOSED {
		ending = owner.GetEnding() // it is stored, and etcd may be out of reach
	}
	if ending != nil && m.stranger {
		ending = &roomdv1.Ending{Reason: ending.GetReason()}
	}
	switch phase := record.GetPhase(); {
	case ending != nil && m.resume:
		m.send(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ended{
			Ended: &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED, Ending: playerEnding(ending)},
		}})
		s.remove(m, nil)
	case ending != nil:
		s.remove(m, rooms.Closed(m.room, ending))
	case phase == roomdv1.Phase_PHASE_STARTING:
		// Nobody enters before the record's phase is running: until then, any host may start the room afresh.
		if record.GetHost() == nil && record.GetDetail() != "" {
			s.recovering(m, playerDetail(record))
		}
	case owner.GetState() == clusterpb.ReportState_REPORT_STATE_RUNNING && owner.GetEpoch() >= m.epoch:
		s.attach(m, owner, record.GetSpec().GetType())
	case phase == roomdv1.Phase_PHASE_RECOVERING && record.GetDetail() != "":
		s.recovering(m, playerDetail(record))
	case phase == roomdv1.Phase_PHASE_RECOVERING || s.links.Stream(record.GetHost()) == nil:
		s.recovering(m, "its host does not answer")
	}
}

// recovering leaves it to dropUnreachable to send the news. Most failovers are over by then, and
// one write for both frames takes less from the failovers of other rooms.
func (s *playerTable) recovering(m *member, detail string) {
	if m.lastDetail != detail && !m.seatless() {
		m.lastDetail, s.untold = detail, append(s.untold, m)
		m.sendSoon(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Recovering{Recovering: &roomdv1.Recovering{Detail: detail}}})
	}
}

func (s *playerTable) attach(m *member, owner link.Report, declared *roomdv1.RoomType) {
	s.lastConn += connStep
	m.unreachableFor = 0
	at := &attachment{stream: owner.Stream, conn: s.lastConn, epoch: owner.GetEpoch()}
	s.byConn[at.conn] = m
	s.byRoom[m.room].count(at, 1)
	m.attachment.Store(at)
	if m.ask != nil {
		attach := &clusterpb.Attach{RoomId: m.room, Epoch: at.epoch, Ask: m.ask}
		at.stream.Send(&clusterpb.ConnFrame{Conn: at.conn, Frame: &clusterpb.ConnFrame_AttachAsk{AttachAsk: attach}}, request.Size(m.ask.GetRequest()))
		return
	}
	at.stream.Send(&clusterpb.ConnFrame{Conn: at.conn, Frame: &clusterpb.ConnFrame_Attach{Attach: &clusterpb.Attach{
		RoomId: m.room, Epoch: at.epoch, Actor: m.actor, ClaimsJson: roomtype.ClaimsFor(declared, m.claims), Command: m.command,
		Hello: &roomdv1.Hello{
			Session: m.hello.GetSession(), Attempt: m.hello.GetAttempt(), Resume: m.resume, Epoch: m.epoch,
			Spectator: m.hello.GetSpectator(), Payload: m.hello.GetPayload(), Capabilities: m.hello.GetCapabilities(),
		},
	}}}, len(m.claims)+len(m.hello.GetPayload())+len(m.command.GetBody()))
}

func (s *playerTable) detach(m *member) {
	if at := m.attachment.Swap(nil); at != nil {
		delete(s.byConn, at.conn)
		s.byRoom[m.room].count(at, -1)
		detach := new(clusterpb.Detach)
		select {
		case <-s.stopping:
			detach.HandedOver = true
		default:
		}
		at.end(detach)
	}
}

const (
	// unreachableTimeout is longer than it takes the supervisor to give up on a host. Past
	// it, the fault is likely to be this router's, and another may do better.
	unreachableTimeout = 6 * time.Second
	// unreachableTimeoutNoEtcd is the same for a router that cannot reach etcd. The room
	// may be running elsewhere without its knowledge, and the player's grace with it.
	unreachableTimeoutNoEtcd = time.Second
)

// dropUnreachable disconnects members whose host has been unreachable for too long, given
// the time since the last call and whether etcd is out of reach.
func (s *playerTable) dropUnreachable(elapsed time.Duration, noEtcd bool) {
	timeout := unreachableTimeout
	if noEtcd {
		timeout = unreachableTimeoutNoEtcd
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.untold {
		m.queue.Wake()
	}
	s.untold = nil
	for id, c := range s.byRoom {
		if !c.waiting() {
			continue
		}
		room := s.cache.Room(id)
		for m := range c.all {
			if room == nil || m.attachment.Load() != nil || room.Record.GetPhase() != roomdv1.Phase_PHASE_RUNNING && !noEtcd {
				m.unreachableFor = 0
			} else if m.unreachableFor += elapsed; m.unreachableFor >= timeout {
				s.remove(m, apierr.New(apierr.Unavailable, "this router cannot reach the host of room %s", id))
			}
		}
	}
}

// awaited lists, in order, the rooms for which a player waits. Another room's request keeps none open.
func (s *playerTable) awaited() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, c := range s.byRoom {
		if c.waiting() && c.hasPlayer() {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
