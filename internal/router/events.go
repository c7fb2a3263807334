package router

import (
	"context"
	"errors"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// eventPoll is how often a watcher that has caught up looks for more.
	eventPoll = 50 * time.Millisecond
	// eventHeartbeat is how long a watcher goes without a response, poll aside.
	eventHeartbeat = time.Second
)

type eventService struct {
	roomdv1.UnimplementedEventServiceServer
	*Router
}

func (s eventService) WatchEvents(req *roomdv1.WatchEventsRequest, stream roomdv1.EventService_WatchEventsServer) error {
	ctx := stream.Context()
	cursor, events, err := s.firstEvents(ctx, req)
	var sentAt time.Time
	send := func(event *roomdv1.Event) error {
		sentAt = time.Now()
		return stream.Send(&roomdv1.WatchEventsResponse{Event: event, Cursor: cursor.String()})
	}
	for ; err == nil; events, err = s.events.Events(ctx, cursor) {
		if time.Since(sentAt) >= eventHeartbeat {
			if err := send(nil); err != nil {
				return err
			}
		}
		for _, published := range events {
			if cursor = published.Cursor; wanted(req, published.Event) {
				if err := send(published.Event); err != nil {
					return err
				}
			}
		}
		if len(events) == 0 {
			time.Sleep(eventPoll)
		}
		if s.stopping.Err() != nil {
			return errStopping
		}
	}
	switch {
	case errors.Is(err, snapshot.ErrBadCursor):
		return invalid(err)
	case errors.Is(err, snapshot.ErrCursorExpired):
		return apierr.New(apierr.CursorExpired, "%v", err)
	case errors.Is(err, snapshot.ErrNewerFormat), errors.Is(err, snapshot.ErrUnreadable):
		return apierr.New(apierr.Refused, "%v", err)
	}
	return unavailable(err)
}

// firstEvents finds where a watch begins, and proves that by reading from there.
func (r *Router) firstEvents(ctx context.Context, req *roomdv1.WatchEventsRequest) (cursor snapshot.Cursor, events []snapshot.Published, err error) {
	if req.GetCursor() != "" {
		if cursor, err = snapshot.ParseCursor(req.GetCursor()); err == nil {
			events, err = r.events.Events(ctx, cursor)
		}
		return cursor, events, err
	}
	cursor, newest, err := r.events.EventBounds(ctx)
	if req.GetFromNow() {
		cursor = newest
	}
	if err == nil {
		events, err = r.events.Events(ctx, cursor)
	}
	if errors.Is(err, snapshot.ErrCursorExpired) {
		err = errors.New("the oldest events expired while they were being read")
	}
	return cursor, events, err
}

func wanted(req *roomdv1.WatchEventsRequest, event *roomdv1.Event) bool {
	return (req.GetType() == "" || req.GetType() == event.GetRoomType()) && (req.GetRoomId() == "" || req.GetRoomId() == event.GetRoomId())
}
