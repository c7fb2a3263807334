package router

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// closeWait is how long a caller waits for a closing room to free its key.
	closeWait = 10 * time.Second
	// keyTries is how many rooms may close under one caller, who is then told to try again.
	keyTries = 8
)

func keyKeepsClosing(key string) error {
	return apierr.New(apierr.Unavailable, "%d rooms in a row with the key %q have closed", keyTries, key)
}

// getOrCreate returns the open room with the request's key, once that has started. It creates one if there is none.
func (r *Router) getOrCreate(ctx context.Context, req *roomdv1.CreateRoomRequest, toJoin bool) (_ *presence.Room, existed bool, _ error) {
	asked := &clusterpb.Spec{Key: req.GetKey(), Creator: creator(caller(ctx))}
	if err := checkCreate(req); err != nil {
		return nil, false, invalid(err)
	}
	if err := normalizeKey(asked); err != nil {
		return nil, false, invalid(err)
	}
	for range keyTries {
		holder, made, err := r.claimKey(ctx, req, asked.GetKey(), toJoin)
		switch {
		case apierr.Is(err, apierr.KeyTaken):
			continue // by a room that has closed since
		case err != nil:
			return nil, false, err
		case holder == nil:
			room, err := r.awaitCreated(ctx, req, made)
			return room, false, err
		}
		room, err := r.awaitHolder(ctx, holder, req.GetType())
		if room != nil || err != nil {
			spec := holder.Record.GetSpec()
			repeated := req.GetRequestId() != "" && spec.GetRequestId() == req.GetRequestId() && spec.GetCreator() == asked.GetCreator()
			return room, !repeated, err
		}
	}
	return nil, false, keyKeepsClosing(asked.GetKey())
}

// claimKey returns the room that holds a key, or else the id of one that it has created with it.
func (r *Router) claimKey(ctx context.Context, req *roomdv1.CreateRoomRequest, key string, toJoin bool) (holder *presence.Room, made string, _ error) {
	if holder = r.cache.Keyed(key); holder != nil {
		// A join learns from the host that the room has just closed. Any other caller would be given it.
		if !toJoin && r.session.Connected() {
			holder = r.cache.Latest(ctx, holder)
		}
		return holder, "", nil
	}
	// Of a crowd, only one at each router spends its quota and begins a log.
	unlock, err := r.searching.lock(ctx, &roomdv1.RoomFilter{Type: key})
	if err != nil {
		return nil, "", err
	}
	defer unlock()
	if holder, err = r.cache.FindKey(ctx, key); err != nil {
		return nil, "", unavailable(err)
	} else if holder != nil {
		return holder, "", nil
	}
	if toJoin {
		if err := r.mayTakeSeat(caller(ctx).Subject, ""); err != nil {
			return nil, "", err
		}
	}
	if made, err = r.createOnce(ctx, req); err != nil {
		// Another router's room may have taken the key, and with it the last place on a host.
		if holder, _ = r.cache.FindKey(ctx, key); holder != nil {
			return holder, "", nil
		}
	}
	return nil, made, err
}

// awaitHolder returns a key's room once it has started, or nil once it has closed.
func (r *Router) awaitHolder(ctx context.Context, holder *presence.Room, roomType string) (*presence.Room, error) {
	if !r.closing(holder) {
		if spec := holder.Record.GetSpec(); spec.GetType().GetName() != roomType {
			return nil, apierr.New(apierr.KeyTaken, "an open room of another type already has the key %q", presence.KeyOf(spec))
		}
		if !r.mayEnter(caller(ctx), holder) {
			return nil, typeClosedToGuests(roomType)
		}
		if room, err := r.awaitStart(ctx, holder.ID()); room == nil || !r.closing(room) {
			return room, err
		}
	}
	return nil, r.awaitClosed(ctx, holder.ID())
}

func (r *Router) closing(room *presence.Room) bool {
	return room.Closed() || room.Record.GetClosing() != nil || r.links.Owner(room.Record).GetState() == clusterpb.ReportState_REPORT_STATE_CLOSED
}

func (r *Router) awaitClosed(ctx context.Context, id string) error {
	waiting, cancel := context.WithTimeout(ctx, closeWait)
	defer cancel()
	_, err := r.follow(waiting, id, func(room *presence.Room) (bool, error) { return room.Closed(), nil })
	switch {
	case err == nil || apierr.Is(err, apierr.NotFound):
		return nil
	case waiting.Err() != nil && ctx.Err() == nil:
		return apierr.New(apierr.Unavailable, "the room with that key is still closing after %s", closeWait)
	}
	return err
}

// seatByName serves a filter that has a key.
func (r *Router) seatByName(ctx context.Context, p *player, hello *roomdv1.Hello) error {
	filter := hello.GetFilter()
	req := creationFor(filter, p.actor)
	req.Key = presence.PlayerKeyMark + filter.GetType() + "/" + filter.GetKey()
	if hello.GetSpectator() { // who creates no room
		return r.spectateByName(ctx, p, hello, req.GetKey())
	}
	for range keyTries {
		room, existed, err := r.getOrCreate(ctx, req, true)
		if err != nil {
			return err
		}
		if err := r.seat(ctx, p, room.ID(), hello); !existed || !apierr.Is(err, apierr.RoomClosed) {
			return err
		}
		if err := r.awaitClosed(ctx, room.ID()); err != nil {
			return err
		}
	}
	return keyKeepsClosing(req.GetKey())
}

func (r *Router) spectateByName(ctx context.Context, p *player, hello *roomdv1.Hello, key string) error {
	roomType := hello.GetFilter().GetType()
	room, err := r.cache.FindKey(ctx, key)
	if err != nil {
		return unavailable(err)
	}
	if room != nil {
		room, err = r.awaitHolder(ctx, room, roomType)
	} else {
		_, err = r.findType(ctx, roomType)
	}
	switch {
	case err != nil:
		return err
	case room == nil:
		return apierr.New(apierr.NotFound, "no open room has the key %q, and a spectator creates none", key)
	}
	return r.seat(ctx, p, room.ID(), hello)
}
