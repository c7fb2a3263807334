package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
)

// faultyRouter fails a backend in each way that it should outlive.
type faultyRouter struct {
	roomdv1.UnimplementedEventServiceServer
	roomdv1.UnimplementedRoomServiceServer
	requests sync.Map
}

func dialFaultyRouter(t *testing.T) (context.Context, *client.Client) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server, router := grpc.NewServer(), new(faultyRouter)
	roomdv1.RegisterEventServiceServer(server, router)
	roomdv1.RegisterRoomServiceServer(server, router)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c, err := client.Dial(client.Options{Addrs: []string{listener.Addr().String()}, Token: "t"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx, c
}

func (*faultyRouter) WatchEvents(req *roomdv1.WatchEventsRequest, stream roomdv1.EventService_WatchEventsServer) error {
	send := func(cursor string, event *roomdv1.Event) {
		_ = stream.Send(&roomdv1.WatchEventsResponse{Cursor: cursor, Event: event})
	}
	switch req.GetCursor() {
	case "":
		send("c0", nil)
		send("c1", &roomdv1.Event{Id: "r/1", What: &roomdv1.Event_Emitted{Emitted: &roomdv1.Message{Name: "paid", Body: []byte{7}}}})
		send("c2", &roomdv1.Event{Id: "of a kind from a later release"})
		return nil
	case "c2":
		send("c2", nil)
		send("c3", &roomdv1.Event{Id: "r/2", What: &roomdv1.Event_Ending{Ending: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_EMPTY}}})
		<-stream.Context().Done()
		return nil
	}
	return apierr.New(apierr.CursorExpired, "%s is too old", req.GetCursor())
}

// SendCommand answers only a request id that it has seen before.
func (r *faultyRouter) SendCommand(_ context.Context, req *roomdv1.SendCommandRequest) (*roomdv1.SendCommandResponse, error) {
	if _, again := r.requests.LoadOrStore(req.GetRequestId(), true); !again {
		return nil, apierr.New(apierr.Unavailable, "the router is stopping")
	}
	return map[string]*roomdv1.SendCommandResponse{
		"echo": {Answer: req.GetBody()}, "bad": {Rejection: "no"}, "old": {AnswerLost: true},
	}[req.GetName()], nil
}

func TestEventsGoOnAfterACutAndASilenceButNotAGap(t *testing.T) {
	t.Parallel()
	ctx, c := dialFaultyRouter(t)
	var got []string
	save := func(cursor string) error { got = append(got, "save "+cursor); return nil }
	for e, err := range c.Events(ctx, client.EventsOptions{FromNow: true, SaveCursor: save}) {
		switch {
		case err != nil:
			got = append(got, fmt.Sprint(err, " ", errors.Is(err, client.ErrCursorExpired)))
		case e.Ending != nil:
			got = append(got, fmt.Sprint(e.ID, " ", e.Ending.Reason))
		default:
			got = append(got, fmt.Sprintf("%s %s%d %s", e.ID, e.Name, e.Body, e.Cursor))
		}
	}
	want := []string{"save c0", "r/1 paid[7] c1", "save c1", "save c2", "r/2 empty", "save c3", "c3 is too old true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoCursorIsSavedPastAnEventThatWasNotDealtWith(t *testing.T) {
	ctx, c := dialFaultyRouter(t)
	var saved string
	for range c.Events(ctx, client.EventsOptions{SaveCursor: func(cursor string) error { saved = cursor; return nil }}) {
		break
	}
	if saved != "c0" {
		t.Errorf("saved %q, want c0", saved)
	}
	full := errors.New("the disk is full")
	var got []error
	for _, err := range c.Events(ctx, client.EventsOptions{SaveCursor: func(string) error { return full }}) {
		got = append(got, err)
	}
	if len(got) != 1 || !errors.Is(got[0], full) {
		t.Errorf("got %v, want only the failure to save", got)
	}
}

func TestSendCommandRetriesUnderOneRequestID(t *testing.T) {
	ctx, c := dialFaultyRouter(t)
	if answer, err := c.SendCommand(ctx, "r", "echo", 7, client.SendOptions{}); err != nil || !slices.Equal(answer, client.Value{7}) {
		t.Errorf("got %v and %v", answer, err)
	}
	for name, want := range map[string]error{"bad": client.ErrRejected, "old": client.ErrAnswerLost, "": client.ErrInvalid} {
		if _, err := c.SendCommand(ctx, "r", name, nil, client.SendOptions{}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", name, err, want)
		}
	}
}
