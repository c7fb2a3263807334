package router

import (
	"cmp"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// grant is a room that an authority has been given, or claims to hold.
type grant struct {
	*binding
	room    string
	id      uint32
	held    bool // it has the room's state
	revoked bool // Revoked has been sent to it; the record does not show that yet
	at      *attachment
}

// bindings is the playerTable of external authorities. It attaches each to
// the rooms whose records name it, and to no others.
type bindings struct {
	cache *presence.Cache
	links *link.Pool

	mu       sync.Mutex
	byName   map[string][]*binding
	byRoom   map[string][]*grant
	byConn   map[uint64]*grant
	lastConn uint64
}

func newBindings(cache *presence.Cache, links *link.Pool) *bindings {
	return &bindings{
		cache: cache, links: links, lastConn: authorityConns,
		byName: map[string][]*binding{}, byRoom: map[string][]*grant{}, byConn: map[uint64]*grant{},
	}
}

func (s *bindings) add(b *binding, held []*roomdv1.HeldRoom) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := b.record.GetRef().GetName()
	s.byName[name], b.grants = append(s.byName[name], b), map[string]*grant{}
	for _, room := range held {
		if b.grants[room.GetRoomId()] == nil {
			s.open(b, room.GetRoomId(), room.GetGrant()).held = true
			s.reconcileRoom(room.GetRoomId())
		}
	}
	if id := b.record.GetBinding().GetMasterOf(); id != "" {
		s.reconcileRoom(id)
		return
	}
	granted, _ := s.cache.Rooms(func(room *presence.Room) bool { return b.named(room.Record) })
	for _, room := range granted {
		s.reconcileRoom(room.ID())
	}
}

// named reports whether a room's record gives it to this authority, within what its token allows.
func (b *binding) named(record *clusterpb.RoomRecord) bool {
	if !sameRef(record.GetAuthority(), b.record.GetRef()) {
		return false
	}
	declared, allowed := record.GetSpec().GetType(), b.record.GetBinding()
	if roomtype.PlayerRun(declared) || allowed.GetMasterOf() != "" {
		return allowed.GetMasterOf() == record.GetSpec().GetId()
	}
	return roomtype.Granted(allowed.GetTypes(), declared.GetName())
}

// remove ends a connection's attachments. Gone means that the authority will not be back.
func (s *bindings) remove(b *binding, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range b.grants {
		s.detach(g, gone)
		s.forget(g)
	}
	without(s.byName, b.record.GetRef().GetName(), b)
}

func without[T comparable](lists map[string][]T, key string, item T) {
	// The list is copied, since a caller may be ranging over it.
	if lists[key] = slices.DeleteFunc(slices.Clone(lists[key]), func(other T) bool { return other == item }); len(lists[key]) == 0 {
		delete(lists, key)
	}
}

func (s *bindings) open(b *binding, room string, id uint32) *grant {
	g := &grant{binding: b, room: room, id: id}
	b.grants[room], s.byRoom[room] = g, append(s.byRoom[room], g)
	return g
}

func (s *bindings) forget(g *grant) {
	delete(g.grants, g.room)
	without(s.byRoom, g.room, g)
}

func (s *bindings) changed(change presence.Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byName) == 0 {
		return
	}
	for _, id := range change.Rooms {
		s.reconcileRoom(id)
	}
}

func (s *bindings) reconcileRoom(id string) {
	var record *clusterpb.RoomRecord
	if room := s.cache.Room(id); room != nil {
		record = room.Record
	}
	for _, g := range s.byRoom[id] {
		s.reconcile(g, record)
	}
	for _, b := range s.byName[record.GetAuthority().GetName()] {
		if b.grants[id] == nil && b.named(record) {
			s.reconcile(s.open(b, id, record.GetGrant()), record)
		}
	}
}

// reconcile attaches a grant where its room runs, or revokes it. The record is nil for a room that is not known.
func (s *bindings) reconcile(g *grant, record *clusterpb.RoomRecord) {
	if g.at != nil && record != nil && g.at.current(s.links, record) {
		return
	}
	wasAttached := g.at != nil
	s.detach(g, false)
	switch owner := s.links.Owner(record); {
	case record.GetEpoch() < g.id && slices.ContainsFunc(s.links.Reports(g.room), func(r link.Report) bool { return r.GetEpoch() >= g.id }):
		// A host knows of a grant that this router's cache has yet to show.
	case !g.named(record) || record.GetGrant() != g.id:
		s.revoke(g, record)
	case g.revoked:
	case owner.GetState() == clusterpb.ReportState_REPORT_STATE_RUNNING:
		s.attach(g, owner)
	case wasAttached:
		g.sendForRoom(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Interrupted{Interrupted: &roomdv1.Interrupted{}}})
	}
}

func (g *grant) sendForRoom(frame *roomdv1.BindResponse) {
	frame.RoomId, frame.Grant = g.room, g.id
	g.send(frame)
}

// revoke leaves out the room's result: an authority can claim to hold any room.
func (s *bindings) revoke(g *grant, record *clusterpb.RoomRecord) {
	s.forget(g)
	if g.revoked {
		return
	}
	revoked := &roomdv1.Revoked{Reason: roomdv1.RevokeReason_REVOKE_REASON_LOST, Detail: "the room is no longer this authority's"}
	if ending := record.GetEnding(); ending != nil {
		revoked = &roomdv1.Revoked{Reason: roomdv1.RevokeReason_REVOKE_REASON_CLOSED, Ending: &roomdv1.Ending{Reason: ending.GetReason()}}
	}
	g.sendForRoom(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Revoked{Revoked: revoked}})
}

func (s *bindings) attach(g *grant, owner link.Report) {
	s.lastConn += connStep
	g.at = &attachment{stream: owner.Stream, conn: s.lastConn, epoch: owner.GetEpoch()}
	s.byConn[g.at.conn] = g
	g.at.stream.Send(&clusterpb.ConnFrame{Conn: g.at.conn, Frame: &clusterpb.ConnFrame_Attach{Attach: &clusterpb.Attach{
		RoomId: g.room, Epoch: g.at.epoch, Grant: g.id, Attempt: g.record.GetBinding().GetAttempt(), Held: g.held,
	}}}, 0)
}

func (s *bindings) detach(g *grant, gone bool) {
	if g.at != nil {
		g.at.end(&clusterpb.Detach{Gone: gone})
		delete(s.byConn, g.at.conn)
		g.at = nil
	}
}

// cutOff reports whether an authority holds a running room whose host has no link with this router.
func (s *bindings) cutOff(b *binding) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range b.grants {
		if g.at != nil || !g.held {
			continue
		}
		if room := s.cache.Room(g.room); room != nil && room.Record.GetClaimed() && s.links.Stream(room.Record.GetHost()) == nil {
			return true
		}
	}
	return false
}

// forward sends a frame about a room to the room's host, if the authority holds that room.
func (s *bindings) forward(b *binding, req *roomdv1.BindRequest, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch g := b.grants[req.GetRoomId()]; {
	case g == nil || g.revoked || g.id != req.GetGrant():
		id := limits.CutReason(req.GetRoomId())
		b.send(&roomdv1.BindResponse{RoomId: id, Grant: req.GetGrant(), Frame: &roomdv1.BindResponse_Refused{
			Refused: apierr.New(apierr.Forbidden, "this authority does not hold room %q under grant %d", id, req.GetGrant()).Detail,
		}})
	case g.at != nil:
		g.held = g.held || req.GetAccept() != nil
		s.keepRules(g, req)
		g.at.stream.Send(&clusterpb.ConnFrame{Conn: g.at.conn, Frame: &clusterpb.ConnFrame_Bind{Bind: req}}, size)
	}
}

// keepRules has the rules on sight that an authority declared in its Attach hold for a state that it sends.
func (s *bindings) keepRules(g *grant, req *roomdv1.BindRequest) {
	state := cmp.Or(req.GetAccept().GetChanges(), req.GetChanges(), req.GetRelease()).GetState()
	if state == nil {
		return
	}
	room := s.cache.Room(g.room)
	for _, game := range g.record.GetGames() {
		if room != nil && game.GetName() == room.Record.GetSpec().GetType().GetGame() {
			state.Schema = entity.KeepRules(state.GetSchema(), game.GetSchema())
		}
	}
}

func (s *bindings) deliver(stream *link.Stream, d *clusterpb.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.byConn[d.GetConns()[0]]
	if g == nil || g.at.stream != stream {
		return
	}
	g.push(outgoing{payload: d.GetPayload()}, len(d.GetPayload()))
	if d.GetKind() == clusterpb.DeliveryKind_DELIVERY_KIND_ENDED {
		g.revoked = true
		s.detach(g, false)
	}
}
