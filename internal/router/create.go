package router

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/cluster/supervisor"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (s roomService) CreateRoom(ctx context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
	if !caller(ctx).Creates() {
		return nil, needsCreate(caller(ctx), "create a room")
	}
	var room *presence.Room
	var existed bool
	var err error
	if req.GetOrGet() {
		room, existed, err = s.getOrCreate(ctx, req, false)
	} else {
		room, err = s.createAndStart(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	return &roomdv1.CreateRoomResponse{Room: s.describe(caller(ctx), room), Existed: existed}, nil
}

func (r *Router) createAndStart(ctx context.Context, req *roomdv1.CreateRoomRequest) (*presence.Room, error) {
	id, err := r.createOnce(ctx, req)
	if err != nil {
		return nil, err
	}
	return r.awaitCreated(ctx, req, id)
}

// createOnce gives a repeated request the room that it created, even if no new room could be created now.
func (r *Router) createOnce(ctx context.Context, req *roomdv1.CreateRoomRequest) (id string, err error) {
	if req.GetCode() {
		id, err = redrawing(func() (string, error) { return r.create(ctx, req, nil) })
	} else {
		id, err = r.create(ctx, req, nil)
	}
	if err != nil && req.GetRequestId() != "" {
		if made := r.cache.Requested(creator(caller(ctx)), req.GetRequestId()); made != "" {
			return made, nil
		}
	}
	return id, err
}

func (r *Router) awaitCreated(ctx context.Context, req *roomdv1.CreateRoomRequest, id string) (*presence.Room, error) {
	room, err := r.awaitStart(ctx, id)
	if err != nil {
		return nil, err
	}
	if room.Record.GetSpec().GetType().GetName() != req.GetType() {
		return nil, apierr.New(apierr.Invalid, "request id %q has already created a room of another type", req.GetRequestId())
	}
	return room, nil
}

func needsCreate(who auth.Claims, action string) error {
	if who.Guest {
		return apierr.New(apierr.Forbidden, "a guest may not %s: use join-or-create with no parameters, or have a backend create the room", action)
	}
	return apierr.New(apierr.Forbidden, `the token lacks the "create" grant, which it needs to %s: `+
		`without it a player may only join, or join-or-create with no parameters`, action)
}

func (r *Router) awaitStart(ctx context.Context, id string) (*presence.Room, error) {
	return r.follow(ctx, id, func(room *presence.Room) (bool, error) {
		record := room.Record
		starting := record.GetPhase() == roomdv1.Phase_PHASE_STARTING
		switch {
		case record.GetEnding().GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED:
			return true, rooms.Closed(id, record.GetEnding())
		case roomtype.PlayerRun(record.GetSpec().GetType()):
			return true, nil // its first player starts it
		case starting && record.GetHost() == nil && record.GetDetail() != "":
			return true, apierr.New(apierr.NoHost, "room %s cannot start: %s", id, detailFor(caller(ctx), record))
		}
		return !starting, nil
	})
}

// create begins a room's log and then records it, for the supervisor to place.
// It returns the id of the room, which a repeated request has made before. With
// a gate it may return presence.ErrOvertaken.
func (r *Router) create(ctx context.Context, req *roomdv1.CreateRoomRequest, gate *presence.Gate) (string, error) {
	return r.createFor(ctx, req, gate, nil)
}

// createFor is create, where the reserved actors are the places of a room's ask if there is one.
func (r *Router) createFor(ctx context.Context, req *roomdv1.CreateRoomRequest, gate *presence.Gate, reserving *clusterpb.Ask) (_ string, failure error) {
	if r.cache.Restoring() {
		return "", unavailable(presence.ErrRestoring)
	}
	if err := r.mayCreate(caller(ctx), gate != nil); err != nil {
		return "", err
	}
	record, err := r.newRecord(ctx, req)
	if err != nil {
		return "", err
	}
	spec := record.GetSpec()
	reserved := slices.Compact(slices.Sorted(slices.Values(req.GetReserved())))
	if seats := spec.GetType().GetCapacity(); len(reserved) > int(seats) {
		return "", apierr.New(apierr.Invalid, "%d actors are reserved, and a room of type %q has %d seats", len(reserved), req.GetType(), seats)
	}
	if len(reserved) > limits.Places {
		return "", apierr.New(apierr.Invalid, "%d actors are reserved: the limit is %d", len(reserved), limits.Places)
	}
	first, err := rooms.FirstFor(spec, req, reserving)
	if err != nil {
		return "", invalid(err)
	}
	refund, err := r.perAddress.createRoom(ctx)
	if err != nil {
		return "", err
	}
	defer func() {
		// Retries through an outage must not use up a school's allowance. A caller who hangs up may have made a room.
		if failure != nil && ctx.Err() == nil {
			refund()
		}
	}()
	if err := r.cache.MarkKey(ctx, spec.GetKey()); err != nil {
		return "", unavailable(err)
	}
	if err := r.beginLog(ctx, first); err != nil {
		return "", apierr.New(apierr.Unavailable, "NATS cannot store a new room: %v", err)
	}
	roster := rooms.RosterFor(spec.GetType(), &clusterpb.Roster{Properties: req.GetProperties(), Reserved: reserved})
	id, revision, err := r.store.Create(ctx, record, roster, gate)
	if id == "" {
		return "", unavailable(err) // the record may be stored, so the log must stay
	}
	if id != spec.GetId() {
		_ = r.logs.Remove(ctx, spec.GetId()) // it is swept otherwise
	}
	if errors.Is(err, presence.ErrKeyTaken) {
		return "", apierr.New(apierr.KeyTaken, "an open room already has the key %q", spec.GetKey())
	}
	if err := r.cache.Reach(ctx, revision); err != nil {
		return "", unavailable(err)
	}
	if errors.Is(err, presence.ErrOvertaken) {
		return "", err
	}
	return id, nil
}

// newRecord leaves the id to beginLog.
func (r *Router) newRecord(ctx context.Context, req *roomdv1.CreateRoomRequest) (*clusterpb.RoomRecord, error) {
	if err := checkCreate(req); err != nil {
		return nil, invalid(err)
	}
	declared, err := r.findType(ctx, req.GetType())
	if err != nil {
		return nil, err
	}
	who := caller(ctx)
	if !grants(who, declared) {
		return nil, apierr.New(apierr.Forbidden, `the token may not create rooms of type %q: its "types" grant does not name it`, req.GetType())
	}
	record := &clusterpb.RoomRecord{
		Phase: roomdv1.Phase_PHASE_STARTING,
		Spec: &clusterpb.Spec{
			Type:      declared,
			Key:       req.GetKey(),
			Listed:    req.GetListed() || !req.GetUnlisted() && req.GetKey() == "",
			CreatedAt: timestamppb.Now(),
			Creator:   creator(who),
			RequestId: req.GetRequestId(),

			ReservedOnly: req.GetReservedOnly(),
		},
	}
	if err := normalizeKey(record.GetSpec()); err != nil {
		return nil, invalid(err)
	}
	if spec := record.GetSpec(); req.GetCode() {
		spec.Key, spec.Listed, spec.ListedWithKey = invite.Key(invite.New()), req.GetListed(), req.GetListed()
	}
	if err := keepPartyPrivate(record.GetSpec()); err != nil {
		return nil, err
	}
	host, why := r.fleet().Place(record)
	if host != nil && declared.GetAuthority() == roomdv1.Authority_AUTHORITY_EXTERNAL {
		host, why = r.servers().Delegate(record, "")
	}
	if host == nil && slices.ContainsFunc(r.fleet(), supervisor.FindsStoreFull) {
		why += ", since the store's disk is full"
	}
	if host == nil {
		return nil, apierr.New(apierr.NoHost, "cannot create a room of type %q: %s", req.GetType(), why)
	}
	return record, nil
}

// normalizeKey keeps players' keys apart from all others.
func normalizeKey(spec *clusterpb.Spec) error {
	if !presence.PlayerMade(spec) && strings.HasPrefix(spec.GetKey(), presence.PlayerKeyMark) {
		return fmt.Errorf("the key %.64q begins with %q, as only a player's may", spec.GetKey(), presence.PlayerKeyMark)
	}
	spec.Key, spec.ListedWithKey = presence.KeyOf(spec), spec.GetListed() && spec.GetKey() != ""
	return errors.Join(limits.CheckSize("the key", len(spec.GetKey()), limits.Text), invite.CheckKey(spec.GetKey()))
}

// grants reports whether the caller may create rooms of a type, at least by join-or-create.
func grants(who auth.Claims, declared *roomdv1.RoomType) bool {
	return who.Grants(declared.GetName()) || who.Guest && declared.GetGuests() ||
		who.Scope == auth.Player && !who.Guest && declared.GetName() == partyType
}

func creator(who auth.Claims) string { return string(who.Scope) + "/" + who.Subject }

func (r *Router) findType(ctx context.Context, name string) (*roomdv1.RoomType, error) {
	declared, err := r.cache.FindType(ctx, name)
	if err != nil {
		return nil, unavailable(err)
	}
	if declared != nil && caller(ctx).Guest && !declared.GetGuests() {
		return nil, typeClosedToGuests(name)
	}
	if declared != nil {
		return declared, nil
	}
	var names []string
	for _, t := range r.cache.Types() {
		if grants(caller(ctx), t.GetType()) && !roomtype.Platform(t.GetType().GetName()) {
			names = append(names, t.GetType().GetName())
		}
	}
	hint := ""
	if len(names) > 0 {
		hint = limits.CutReason(": choose from " + strings.Join(names, ", "))
	}
	return nil, apierr.New(apierr.UnknownType, "unknown room type %q%s", name, hint)
}

func checkCreate(req *roomdv1.CreateRoomRequest) error {
	switch {
	case req.GetListed() && req.GetUnlisted():
		return errors.New("the room is to be both listed and unlisted: choose one")
	case req.GetCode() && req.GetKey() != "":
		return errors.New("the room is to have both a key and an invite code: choose one")
	case req.GetOrGet() && req.GetKey() == "":
		return errors.New("get-or-create finds a room by its key, and none is given")
	}
	if held := req.GetReservedFor(); held != nil && (!held.IsValid() || held.AsDuration() < time.Millisecond || held.AsDuration() > limits.ReservedFor) {
		return fmt.Errorf("seats cannot be reserved for %s: give 1ms to %s", words.Duration(held.AsDuration()), words.Duration(limits.ReservedFor))
	}
	errs := []error{
		limits.CheckText("the room type", req.GetType()),
		limits.CheckSize("the request id", len(req.GetRequestId()), limits.Text),
		limits.CheckProperties(req.GetProperties()),
		value.CheckFromClient("the parameters' value", req.GetParams(), limits.Params),
	}
	for i, actor := range req.GetReserved() {
		if err := limits.CheckText(fmt.Sprintf("reserved actor %d", i+1), actor); err != nil {
			return err
		}
	}
	return errors.Join(errs...)
}
