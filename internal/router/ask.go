package router

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var errTooManyAsks = apierr.New(apierr.Limit, "a router has too many requests of rooms under way: the limit is %d", limits.OpenAsks)

// takeAsks answers each of a host's asks, on the link that it came by.
func (r *Router) takeAsks(ctx context.Context, stream *link.Stream, asks []*clusterpb.Ask) {
	for _, ask := range asks {
		if r.openAsks.Add(1) > limits.OpenAsks {
			r.openAsks.Add(-1)
			stream.Answer(ask, rooms.Failed(errTooManyAsks))
			continue
		}
		r.asking.Go(ctx, func() {
			defer r.openAsks.Add(-1)
			stream.Answer(ask, r.try(ctx, ask))
		})
	}
}

// try makes one try at an ask. Only an error that no later try could change is final.
func (r *Router) try(ctx context.Context, ask *clusterpb.Ask) *roomdv1.Reply {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(ask.GetWithinMs())*time.Millisecond)
	defer cancel()
	defer task.When(ctx, r.stopping, cancel)()
	reply, err := new(roomdv1.Reply), error(nil)
	switch req := ask.GetRequest(); {
	case r.stopping.Err() != nil:
		err = errStopping
	case req.GetKind() == request.Call:
		reply.Answer, err = r.call(ctx, ask)
	case req.GetTo().GetRoomId() == "":
		reply.RoomId, err = r.findOrCreate(ctx, ask)
	default:
		reply, err = r.askRoom(ctx, ask)
	}
	if err == nil {
		return reply
	}
	refusal, typed := errors.AsType[*apierr.Error](err)
	if !typed {
		refusal = apierr.New(apierr.Unavailable, "%v", err)
	}
	return rooms.Failed(refusal)
}

// askRoom goes through the playerTable like a backend's command.
func (r *Router) askRoom(ctx context.Context, ask *clusterpb.Ask) (*roomdv1.Reply, error) {
	id := ask.GetRequest().GetTo().GetRoomId()
	payload, err := r.visit(ctx, &player{ask: ask}, id)
	switch {
	case apierr.Is(err, apierr.RoomClosed):
		return r.lastWord(ctx, ask, err)
	case apierr.Is(err, apierr.NotFound) && age(ask) >= cmp.Or(r.logs.Retention(), r.cfg.Retention, defaultRetention):
		return nil, apierr.New(apierr.TimedOut, "there is no room %q, and the request is older than closed rooms are kept", id)
	case ctx.Err() != nil && err != nil:
		return nil, apierr.New(apierr.Unavailable, "room %s has not answered", id)
	case err != nil:
		return nil, err
	}
	reply := new(roomdv1.Reply)
	return reply, proto.Unmarshal(payload, reply)
}

func age(ask *clusterpb.Ask) time.Duration { return time.Since(time.UnixMicro(ask.GetMadeUs())) }

func (r *Router) lastWord(ctx context.Context, ask *clusterpb.Ask, closed error) (*roomdv1.Reply, error) {
	head, err := r.logs.ReadClosed(ctx, ask.GetRequest().GetTo().GetRoomId())
	switch {
	case errors.Is(err, snapshot.ErrUnreadable):
		return nil, apierr.New(apierr.TimedOut, "%v, and its log cannot be read", closed)
	case err != nil:
		return nil, unavailable(err)
	}
	if reply := rooms.LastWord(head.Entry, ask); reply != nil {
		return reply, nil
	}
	return nil, closed
}
