package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// EventsRequest reads a request for Server-Sent Events.
func EventsRequest(r *http.Request) (*roomdv1.WatchEventsRequest, error) {
	req := new(roomdv1.WatchEventsRequest)
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err == nil {
		err = strictQuery{}.Parse(req, query, utilities.NewDoubleArray(nil))
	}
	if err != nil {
		return nil, apierr.New(apierr.Invalid, "%v", err)
	}
	// A client that reconnects repeats its first URL, and adds how far it got.
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		req.Cursor = last
	}
	return req, nil
}

// EventStream writes the responses of WatchEvents as Server-Sent Events.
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
