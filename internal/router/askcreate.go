package router

import (
	"context"
	"sync"

	"golang.org/x/time/rate"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var errNoEtcd = apierr.New(apierr.Unavailable, "etcd cannot be reached, so no room can be created")

// findOrCreate returns the id of the room that an ask is for, once that runs.
func (r *Router) findOrCreate(ctx context.Context, ask *clusterpb.Ask) (id string, err error) {
	ctx = context.WithValue(ctx, claimsKey{}, auth.Claims{Scope: auth.Room, Subject: ask.GetFrom().GetRoomId()})
	to := ask.GetRequest().GetTo()
	if id = r.cache.Requested(creator(caller(ctx)), ask.GetId()); id == "" && to.GetKey() != "" {
		id, err = r.findKeyFor(ctx, to)
	}
	if id == "" && err == nil {
		id, err = r.createAsked(ctx, ask)
	}
	if err != nil {
		return "", err
	}
	room, err := r.awaitStart(ctx, id)
	if err == nil && room.Record.GetPhase() == roomdv1.Phase_PHASE_CLOSED && ask.GetRequest().GetKind() == request.Move {
		// The players have yet to be told, and need not be. The room was made, so room_closed would claim too much.
		return "", apierr.New(apierr.TimedOut, "%v, and no player was sent there", rooms.Closed(id, room.Record.GetEnding()))
	}
	return id, err
}

// findKeyFor returns no id and no error if the room is to be created.
func (r *Router) findKeyFor(ctx context.Context, to *roomdv1.Destination) (string, error) {
	if err := invite.CheckKey(to.GetKey()); err != nil {
		return "", invalid(err)
	}
	room, err := r.cache.FindKey(ctx, to.GetKey())
	switch {
	case err != nil:
		return "", unavailable(err)
	case room == nil && to.GetType() == "":
		return "", apierr.New(apierr.NotFound, "no open room has the key %q", to.GetKey())
	case room == nil:
		return "", nil
	case to.GetType() == "":
	case room.Record.GetSpec().GetType().GetName() != to.GetType():
		return "", apierr.New(apierr.KeyTaken, "the key %q is that of a room of another type", to.GetKey())
	case r.closing(room):
		return "", apierr.New(apierr.Unavailable, "the room with the key %q is closing", to.GetKey())
	}
	return room.ID(), nil
}

func (r *Router) createAsked(ctx context.Context, ask *clusterpb.Ask) (string, error) {
	asked, to := ask.GetRequest(), ask.GetRequest().GetTo()
	req := &roomdv1.CreateRoomRequest{
		Type: to.GetType(), RequestId: ask.GetId(), Key: to.GetKey(), Params: to.GetParams(), Properties: to.GetProperties(),
		Listed: to.GetListed(), Unlisted: !to.GetListed(), ReservedOnly: to.GetReservedOnly(),
	}
	var reserving *clusterpb.Ask
	if request.Reserves(asked) && !rooms.OnlyFinds(asked) {
		req.Reserved, reserving = request.Actors(asked.GetPlaces()), ask
	}
	switch {
	case age(ask) >= limits.CreateWithin:
		// The room of an earlier try is remembered only for so long.
		return "", apierr.New(apierr.TimedOut, "the request is over %s old, and creates no room", words.Duration(limits.CreateWithin))
	case !r.session.Connected():
		return "", errNoEtcd
	}
	if err := r.mayRoomCreate(ask); err != nil {
		return "", err
	}
	id, err := r.createFor(ctx, req, nil, reserving)
	if apierr.Is(err, apierr.KeyTaken) {
		return "", unavailable(err) // the next try finds that room
	}
	return id, err
}

// mayRoomCreate holds a room to its rate, and its type to theirs. Moves need
// players, which bounds them, and a queue makes as many as it has matches.
func (r *Router) mayRoomCreate(ask *clusterpb.Ask) error {
	from := ask.GetFrom()
	if ask.GetRequest().GetKind() != request.Move && r.roomQuotas.create(from.GetRoomId()) != nil {
		return apierr.New(apierr.Limit, "the room creates rooms too often: the limit is %d a second", limits.CreatesPerSecond)
	}
	if !r.typeRates.allow(from.GetType()) {
		return apierr.New(apierr.Limit, "rooms of type %q create rooms too often: the limit is %d a second", from.GetType(), limits.TypeCreatesPerSecond)
	}
	return nil
}

// typeRates is how fast the rooms of each type have lately created rooms.
type typeRates struct {
	mu     sync.Mutex
	byType map[string]*rate.Limiter
}

func (t *typeRates) allow(roomType string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byType == nil {
		t.byType = map[string]*rate.Limiter{}
	}
	if t.byType[roomType] == nil {
		t.byType[roomType] = rate.NewLimiter(limits.TypeCreatesPerSecond, limits.TypeCreateBurst)
	}
	return t.byType[roomType].Allow()
}
