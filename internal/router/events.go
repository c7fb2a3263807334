package router

import (
	"context"
	"errors"
	"net/http"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/router/gateway"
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
	return s.watchEvents(stream.Context(), req, stream.Send)
}

// serveEvents is WatchEvents as Server-Sent Events.
func (r *Router) serveEvents(w http.ResponseWriter, httpReq *http.Request) {
	stream := gateway.NewEventStream(w)
	ctx := metadata.NewIncomingContext(httpReq.Context(), metadata.MD{"authorization": httpReq.Header.Values("Authorization")})
	ctx, err := r.authorize(ctx, roomdv1.EventService_WatchEvents_FullMethodName)
	if err != nil {
		stream.Fail(err)
		return
	}
	req, err := gateway.EventsRequest(httpReq)
	if err != nil {
		stream.Fail(err)
		return
	}
	defer r.eventStreams.Add(-1)
	if r.eventStreams.Add(1) > limits.EventStreams {
		stream.Fail(apierr.New(apierr.Limit, "too many streams of events are open on this router: the limit is %d", limits.EventStreams))
		return
	}
	stream.Fail(r.watchEvents(ctx, req, stream.Send))
}

// watchEvents responds until it fails, or ctx ends.
func (r *Router) watchEvents(ctx context.Context, req *roomdv1.WatchEventsRequest, respond func(*roomdv1.WatchEventsResponse) error) error {
	cursor, events, err := r.firstEvents(ctx, req)
	var sentAt time.Time
	send := func(event *roomdv1.Event) error {
		sentAt = time.Now()
		return respond(&roomdv1.WatchEventsResponse{Event: event, Cursor: cursor.String()})
	}
	for ; err == nil; events, err = r.events.Events(ctx, cursor) {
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
		if r.stopping.Err() != nil {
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
	if _, bad := errors.AsType[*snapshot.BadEvents](err); !bad && errors.Is(err, snapshot.ErrCursorExpired) {
		err = errors.New("the oldest events expired while they were being read")
	}
	return cursor, events, err
}

func wanted(req *roomdv1.WatchEventsRequest, event *roomdv1.Event) bool {
	return (req.GetType() == "" || req.GetType() == event.GetRoomType()) && (req.GetRoomId() == "" || req.GetRoomId() == event.GetRoomId())
}
