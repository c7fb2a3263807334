package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ReadQuery fills a stream's request from a URL's query.
func ReadQuery(r *http.Request, req proto.Message) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err == nil {
		err = strictQuery{}.Parse(req, query, utilities.NewDoubleArray(nil))
	}
	if err == nil {
		_, err = proto.Marshal(req) // it refuses text that is not UTF-8, as gRPC would
	}
	if err != nil {
		return apierr.New(apierr.Invalid, "%v", err)
	}
	return nil
}

// EventsRequest reads a request for WatchEvents.
func EventsRequest(r *http.Request) (*roomdv1.WatchEventsRequest, error) {
	req := new(roomdv1.WatchEventsRequest)
	if err := ReadQuery(r, req); err != nil {
		return nil, err
	}
	// A client that reconnects repeats its first URL, and adds how far it got.
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		req.Cursor = last
	}
	return req, nil
}

// EventStream writes the responses of WatchEvents or WatchRooms as Server-Sent Events.
type EventStream struct {
	w     http.ResponseWriter
	begun bool
}

// NewEventStream writes nothing yet, so that an early failure can have its own status.
func NewEventStream(w http.ResponseWriter) *EventStream { return &EventStream{w: w} }

// Send writes one response. It fails if the reader has not made room for it within transferTimeout.
func (s *EventStream) Send(resp *roomdv1.WatchEventsResponse) error {
	if resp.GetEvent() == nil {
		return s.write("id: %s\n\n", resp.GetCursor())
	}
	data, err := plainjson.Marshal(resp.GetEvent())
	if err != nil {
		return apierr.New(apierr.Refused, "event %s has no JSON form: %v: to pass it, go on from the cursor %s", resp.GetEvent().GetId(), err, resp.GetCursor())
	}
	return s.write("id: %s\ndata: %s\n\n", resp.GetCursor(), data)
}

// SendRooms is Send for WatchRooms.
func (s *EventStream) SendRooms(resp *roomdv1.WatchRoomsResponse) error {
	data, err := plainjson.Marshal(resp)
	if err != nil {
		return apierr.New(apierr.Refused, "the list has no JSON form: %v", err)
	}
	return s.write("data: %s\n\n", data)
}

// Fail tells the reader why the stream ends, or does not begin.
func (s *EventStream) Fail(err error) {
	if s.begun {
		_ = s.write("event: error\ndata: %s\n\n", errorJSON(apierr.From(err)))
	} else {
		WriteError(s.w, err)
	}
}

func (s *EventStream) write(format string, args ...any) error {
	if !s.begun {
		s.begun = true
		header := s.w.Header()
		header.Set("Content-Type", "text/event-stream")
		// A proxy that compresses or buffers would hold events back.
		header.Set("Cache-Control", "no-store, no-transform")
		header.Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(s.w)
	_ = control.SetWriteDeadline(time.Now().Add(transferTimeout))
	if _, err := fmt.Fprintf(s.w, format, args...); err != nil {
		return err
	}
	return control.Flush()
}
