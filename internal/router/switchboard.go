package router

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// switchboard keeps each player attached to the owner of its room. A player
// has one attachment at a time, and never one below the highest epoch that it
// has entered, so nothing from an older epoch reaches it.
type switchboard struct {
	cache    *presence.Cache
	links    *link.Pool
	stopping <-chan struct{}
	vacant   *vacancies

	mu       sync.RWMutex
	byRoom   map[string][]*guest // replaced, not changed, when a guest goes
	byConn   map[uint64]*guest
	lastConn uint64
}

// guest is a player's stay in one room. The switchboard's lock guards it.
type guest struct {
	*player
	room   string
	hello  *roomdv1.Hello // the client's
	resume bool
	epoch  uint32
	told   string // the detail of the last Recovering, if no Entered has followed
	over   chan error
	// stranded is how long the room has counted as running while its host did not answer this router.
	stranded time.Duration
}

func newSwitchboard(cache *presence.Cache, links *link.Pool, stopping <-chan struct{}) *switchboard {
	return &switchboard{
		cache: cache, links: links, stopping: stopping, vacant: newVacancies(cache, links),
		byRoom: map[string][]*guest{}, byConn: map[uint64]*guest{},
	}
}

// seat keeps a player in a room until its session ends, which gives nil, or it
// is refused, or ctx ends.
func (s *switchboard) seat(ctx context.Context, p *player, id string, hello *roomdv1.Hello) error {
	g := &guest{player: p, room: id, hello: hello, resume: hello.GetResume(), epoch: hello.GetEpoch(), over: make(chan error, 1)}
	if room := s.cache.Room(id); room != nil && p.command == nil && !room.Closed() && roomtype.PlayerRun(room.Record.GetSpec().GetType()) {
		p.say(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Placed{Placed: &roomdv1.Placed{RoomId: id}}})
	}
	s.mu.Lock()
	s.byRoom[id] = append(s.byRoom[id], g)
	s.steer(g, s.cache.Room(id))
	s.mu.Unlock()
	if err, over := task.Receive(ctx, g.over, task.Forever); over {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(g, nil)
	return context.Cause(ctx)
}

func (s *switchboard) remove(g *guest, err error) {
	guests := s.byRoom[g.room]
	i := slices.Index(guests, g)
	if i < 0 {
		return
	}
	s.detach(g)
	if s.byRoom[g.room] = slices.Concat(guests[:i], guests[i+1:]); len(guests) == 1 {
		delete(s.byRoom, g.room)
	}
	g.over <- err
}

func (s *switchboard) changed(change presence.Change) {
	s.vacant.changed(change)
	s.mu.Lock()
	defer s.mu.Unlock()
	steerAll := func(id string) {
		if guests := s.byRoom[id]; len(guests) > 0 {
			room := s.cache.Room(id)
			for _, g := range guests {
				s.steer(g, room)
			}
		}
	}
	if change.Fleet {
		for _, id := range slices.Sorted(maps.Keys(s.byRoom)) {
			steerAll(id)
		}
		return
	}
	for _, id := range change.Rooms {
		steerAll(id)
	}
}

// steer attaches a guest where its room runs, or tells it why it cannot be.
func (s *switchboard) steer(g *guest, room *presence.Room) {
	if room == nil {
		s.remove(g, noRoom(g.room))
		return
	}
	record := room.Record
	if at := g.attachment.Load(); at != nil && at.current(s.links, record) {
		return
	}
	s.detach(g)
	owner := latestOwner(s.links, record)
	ending := record.GetEnding()
	if owner.GetState() == clusterpb.ReportState_REPORT_STATE_CLOSED {
		ending = owner.GetEnding() // it is stored, and etcd may be out of reach
	}
	switch phase := record.GetPhase(); {
	case ending != nil && g.resume:
		g.say(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ended{
			Ended: &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED, Ending: playerEnding(ending)},
		}})
		s.remove(g, nil)
	case ending != nil:
		s.remove(g, rooms.Closed(g.room, ending))
	case phase == roomdv1.Phase_PHASE_STARTING:
		// Nobody enters before the record says so: until then, any host may start the room afresh.
		if record.GetHost() == nil && record.GetDetail() != "" {
			g.recovering(playerDetail(record))
		}
	case owner.GetState() == clusterpb.ReportState_REPORT_STATE_RUNNING && owner.GetEpoch() >= g.epoch:
		s.attach(g, owner, record.GetSpec().GetType())
	case phase == roomdv1.Phase_PHASE_RECOVERING && record.GetDetail() != "":
		g.recovering(playerDetail(record))
	case phase == roomdv1.Phase_PHASE_RECOVERING || s.links.Stream(record.GetHost()) == nil:
		g.recovering("its host does not answer")
	}
}

func (g *guest) recovering(detail string) {
	if g.told != detail && g.command == nil {
		g.told = detail
		g.say(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Recovering{Recovering: &roomdv1.Recovering{Detail: detail}}})
	}
}

func (s *switchboard) attach(g *guest, owner link.Report, declared *roomdv1.RoomType) {
	s.lastConn += connStep
	g.stranded = 0
	at := &attachment{stream: owner.Stream, conn: s.lastConn, epoch: owner.GetEpoch()}
	s.byConn[at.conn] = g
	g.attachment.Store(at)
	at.stream.Send(&clusterpb.ConnFrame{Conn: at.conn, Frame: &clusterpb.ConnFrame_Attach{Attach: &clusterpb.Attach{
		RoomId: g.room, Epoch: at.epoch, Actor: g.actor, ClaimsJson: roomtype.ClaimsFor(declared, g.claims), Command: g.command,
		Hello: &roomdv1.Hello{
			Session: g.hello.GetSession(), Attempt: g.hello.GetAttempt(), Resume: g.resume, Epoch: g.epoch,
			Spectator: g.hello.GetSpectator(), Payload: g.hello.GetPayload(),
		},
	}}}, len(g.claims)+len(g.hello.GetPayload())+len(g.command.GetBody()))
}

func (s *switchboard) detach(g *guest) {
	if at := g.attachment.Swap(nil); at != nil {
		delete(s.byConn, at.conn)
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
	// maxStranded is longer than it takes the supervisor to give up on a host. Past
	// it, the fault is likely to be this router's, and another may do better.
	maxStranded = 6 * time.Second
	// maxStrandedBlind is the same for a router that cannot reach etcd. The room
	// may be running elsewhere without its knowledge, and the player's grace with it.
	maxStrandedBlind = time.Second
)

// review sends away guests that have been stranded for too long, given the time
// since the last review and whether etcd is out of reach.
func (s *switchboard) review(elapsed time.Duration, blind bool) {
	patience := maxStranded
	if blind {
		patience = maxStrandedBlind
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, guests := range s.byRoom {
		if !waiting(guests) {
			continue
		}
		room := s.cache.Room(id)
		for _, g := range guests {
			if room == nil || g.attachment.Load() != nil || room.Record.GetPhase() != roomdv1.Phase_PHASE_RUNNING && !blind {
				g.stranded = 0
			} else if g.stranded += elapsed; g.stranded >= patience {
				s.remove(g, apierr.New(apierr.Unavailable, "this router cannot reach the host of room %s", id))
			}
		}
	}
}

// waiting reports whether a room's guests have no host. They are attached together.
func waiting(guests []*guest) bool { return guests[0].attachment.Load() == nil }

// awaited lists, in order, the rooms for which a player waits.
func (s *switchboard) awaited() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, guests := range s.byRoom {
		if waiting(guests) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}
