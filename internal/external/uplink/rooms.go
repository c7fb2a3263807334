package uplink

import roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"

// Room is a room that the authority has taken, with the caller's own value for it.
type Room[V any] struct {
	ID    string
	Grant uint32
	// Accepted is set once the authority has sent an Accept under this grant.
	Accepted bool
	Value    V
}

// entry is a room in the authority's one table of rooms. Its two grants differ
// while an offer awaits its Accept, and after the authority has dropped a room:
// each Attach lists that room until routers revoke it, so that they offer it
// again if the report of its end was lost.
type entry[V any] struct {
	taken       uint32 // the grant under which the authority runs the room, or 0
	value       V
	claimed     uint32 // the grant that each Attach lists, or 0
	interrupted bool   // the claim's frames are dropped until it answers an Offer
}

func (e entry[V]) room(id string) Room[V] {
	return Room[V]{ID: id, Grant: e.taken, Accepted: e.taken != 0 && e.taken == e.claimed, Value: e.value}
}

// Take records that the authority runs a room, until Drop or until a Revoked has been handled.
func (u *Uplink[V]) Take(id string, grant uint32, value V) {
	u.mu.Lock()
	defer u.mu.Unlock()
	e := u.rooms[id]
	e.taken, e.value = grant, value
	u.store(id, e)
}

// Drop records that the authority no longer has a room's state.
func (u *Uplink[V]) Drop(id string) {
	var none V
	u.Take(id, 0, none)
}

// Room looks a room up. Its Grant is 0 if the authority has not taken it.
func (u *Uplink[V]) Room(id string) Room[V] {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rooms[id].room(id)
}

// Rooms lists the rooms that the authority has taken.
func (u *Uplink[V]) Rooms() (rooms []Room[V]) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for id, e := range u.rooms {
		if e.taken != 0 {
			rooms = append(rooms, e.room(id))
		}
	}
	return rooms
}

// HasClaims reports whether any room has been accepted and not revoked.
func (u *Uplink[V]) HasClaims() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.claims()) > 0
}

// store, claims and noteSent are called with the lock held.
func (u *Uplink[V]) store(id string, e entry[V]) {
	if u.rooms[id] = e; e.taken == 0 && e.claimed == 0 {
		delete(u.rooms, id)
	}
}

func (u *Uplink[V]) claims() (held []*roomdv1.HeldRoom) {
	for id, e := range u.rooms {
		if e.claimed != 0 {
			held = append(held, &roomdv1.HeldRoom{RoomId: id, Grant: e.claimed})
		}
	}
	return held
}

// noteSent keeps the table in step with one of the authority's frames, and reports whether to send that.
func (u *Uplink[V]) noteSent(req *roomdv1.BindRequest) bool {
	e := u.rooms[req.GetRoomId()]
	switch {
	case req.GetAccept() != nil && e.claimed <= req.GetGrant():
		e.claimed, e.interrupted = req.GetGrant(), u.conn == nil
	case e.claimed == 0 || e.claimed != req.GetGrant() || req.GetFail() != nil:
		return true
	case req.GetRefuse() != nil:
		e.interrupted = u.conn == nil
	default:
		return !e.interrupted
	}
	u.store(req.GetRoomId(), e)
	return true
}

// receive hands over one of the cluster's frames, and keeps the table in step with it.
func (u *Uplink[V]) receive(frame *roomdv1.BindResponse, handle func(*roomdv1.BindResponse)) {
	id, grant := frame.GetRoomId(), frame.GetGrant()
	u.mu.Lock()
	e := u.rooms[id]
	claimed := grant != 0 && e.claimed == grant
	if claimed && frame.GetInterrupted() != nil {
		e.interrupted = true
		u.store(id, e)
	}
	u.mu.Unlock()

	handle(frame)
	switch {
	case frame.GetRevoked() != nil:
		u.forget(id, grant)
	case claimed && frame.GetRefused() != nil:
		// The Accept came after the grant's end, so no Revoked is left to come.
		u.receive(&roomdv1.BindResponse{RoomId: id, Grant: grant, Frame: &roomdv1.BindResponse_Revoked{
			Revoked: &roomdv1.Revoked{Reason: roomdv1.RevokeReason_REVOKE_REASON_LOST, Detail: frame.GetRefused().GetMessage()},
		}}, handle)
	}
}

func (u *Uplink[V]) forget(id string, grant uint32) {
	u.mu.Lock()
	defer u.mu.Unlock()
	e := u.rooms[id]
	if e.taken == grant {
		e = entry[V]{claimed: e.claimed, interrupted: e.interrupted}
	}
	if e.claimed == grant {
		e.claimed = 0
	}
	u.store(id, e)
}

// interruptAll returns an Interrupted for each claim that was using the connection. It is called with the lock held.
func (u *Uplink[V]) interruptAll() (frames []*roomdv1.BindResponse) {
	for id, e := range u.rooms {
		if e.claimed != 0 && !e.interrupted {
			e.interrupted = true
			u.store(id, e)
			frames = append(frames, &roomdv1.BindResponse{
				RoomId: id, Grant: e.claimed, Frame: &roomdv1.BindResponse_Interrupted{Interrupted: &roomdv1.Interrupted{}},
			})
		}
	}
	return frames
}
