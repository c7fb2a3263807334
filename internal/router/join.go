package router

import (
	"context"
	"errors"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Bounds on the length of a session's id.
const (
	minSession = 16
	maxSession = 64
)

func checkHello(hello *roomdv1.Hello) error {
	switch n := len(hello.GetSession()); {
	case hello == nil:
		return apierr.New(apierr.Invalid, "the first frame must be a Hello")
	case hello.GetProtocolVersion() != limits.ProtocolVersion:
		return apierr.New(apierr.ProtocolVersion, "the client speaks protocol version %d, and this router version %d", hello.GetProtocolVersion(), limits.ProtocolVersion)
	case n < minSession || n > maxSession:
		return apierr.New(apierr.Invalid, "the session's id is %d bytes: it must be %d to %d", n, minSession, maxSession)
	case hello.GetResume() && hello.GetRoomId() == "":
		return apierr.New(apierr.Invalid, "a resume must name its room by id")
	case len(hello.GetCapabilities()) > limits.Capabilities:
		return apierr.New(apierr.Invalid, "the Hello lists %d capabilities: the limit is %d", len(hello.GetCapabilities()), limits.Capabilities)
	}
	err := value.CheckFromClient("the payload", hello.GetPayload(), limits.Params)
	for _, name := range hello.GetCapabilities() {
		err = errors.Join(err, limits.CheckText("a capability's name", name))
	}
	switch target := hello.GetTarget().(type) {
	case nil:
		err = errors.New("the Hello names no room: give an id, a key, a code or a filter")
	case *roomdv1.Hello_Key:
		err = errors.Join(err, limits.CheckText("the key", target.Key))
	case *roomdv1.Hello_Code:
		err = errors.Join(err, limits.CheckText("the invite code", target.Code))
	case *roomdv1.Hello_Filter:
		err = errors.Join(err, checkFilter(target.Filter, hello.GetSpectator()))
	}
	if err != nil {
		return invalid(err)
	}
	return nil
}

func checkFilter(filter *roomdv1.RoomFilter, spectator bool) error {
	switch {
	case filter.GetCode() && filter.GetKey() != "":
		return errors.New("the filter asks for both a key and an invite code: choose one")
	case filter.GetCode() && spectator:
		return errors.New("the filter asks for a new room with an invite code, and a spectator creates none")
	}
	return errors.Join(limits.CheckText("the room type", filter.GetType()), limits.CheckProperties(filter.GetProperties()),
		limits.CheckSize("the key", len(filter.GetKey()), limits.Text))
}

// keepSeated takes the player to a room and keeps it there until ctx ends or it is refused.
func (r *Router) keepSeated(ctx context.Context, p *player, hello *roomdv1.Hello) error {
	switch hello.GetTarget().(type) {
	case *roomdv1.Hello_Key:
		return r.seatByKey(ctx, p, hello)
	case *roomdv1.Hello_Code:
		return r.seatByCode(ctx, p, hello, hello.GetCode())
	case *roomdv1.Hello_Filter:
		return r.seatByFilter(ctx, p, hello)
	}
	if _, err := r.findRoom(ctx, hello.GetRoomId()); err != nil {
		return err
	}
	return r.seat(ctx, p, hello.GetRoomId(), hello)
}

func (r *Router) seatByKey(ctx context.Context, p *player, hello *roomdv1.Hello) error {
	// A key that lacks only its mark counts too, or the hint below would confirm a guess.
	for _, key := range []string{hello.GetKey(), presence.PlayerKeyMark + hello.GetKey()} {
		if code, ok := invite.Of(key); ok {
			return r.seatByCode(ctx, p, hello, code)
		}
	}
	room, err := r.cache.FindKey(ctx, hello.GetKey())
	switch {
	case err != nil:
		return unavailable(err)
	case room == nil && r.cache.Keyed(presence.PlayerKeyMark+hello.GetKey()) != nil:
		return apierr.New(apierr.NotFound, "no open room has the key %q: a key that a player chose begins with %q", hello.GetKey(), presence.PlayerKeyMark)
	case room == nil:
		return apierr.New(apierr.NotFound, "no open room has the key %q", hello.GetKey())
	}
	return r.seat(ctx, p, room.ID(), hello)
}

func (r *Router) seatByFilter(ctx context.Context, p *player, hello *roomdv1.Hello) error {
	if len(hello.GetFilter().GetParams()) > 0 && !caller(ctx).Creates() {
		return needsCreate(caller(ctx), "choose a room's parameters")
	}
	switch filter := hello.GetFilter(); {
	case filter.GetCode():
		return r.seatInNewRoom(ctx, p, hello)
	case filter.GetKey() != "":
		return r.seatByName(ctx, p, hello)
	}
	s := &search{Router: r, searcher: searcher{p.actor, hello.GetSpectator()}, filter: hello.GetFilter(), refused: map[string]bool{}}
	defer s.leave()
	for {
		id, created, err := s.next(ctx)
		if err != nil {
			return err
		}
		if _, err = r.awaitStart(ctx, id); err == nil {
			err = r.seat(ctx, p, id, hello)
			if !apierr.Is(err, apierr.RoomFull) && !apierr.Is(err, apierr.RoomLocked) && !apierr.Is(err, apierr.RoomClosed) {
				return err
			}
		}
		if created || apierr.Is(err, apierr.Unavailable) {
			return err
		}
		s.leave()
		s.refused[id] = true
	}
}

// seat checks that the room is open to the player and its limit of rooms, and then calls playerTable.seat.
func (r *Router) seat(ctx context.Context, p *player, id string, hello *roomdv1.Hello) error {
	room := r.cache.Room(id)
	if p.stranger = room != nil && !r.mayEnter(caller(ctx), room); p.stranger && !r.hostDecides(room) {
		return r.turnAway(p, room, hello)
	}
	if !hello.GetResume() {
		if err := r.mayTakeSeat(p.actor, id); err != nil {
			return err
		}
	}
	return r.players.seat(ctx, p, id, hello)
}
