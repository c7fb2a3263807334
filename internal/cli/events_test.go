package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// backendRouter has two events, after which every cursor has expired.
type backendRouter struct {
	roomdv1.UnimplementedEventServiceServer
	roomdv1.UnimplementedRoomServiceServer
}

func useBackendRouter(t *testing.T) {
	listener, server := listenOnLoopback(t), grpc.NewServer()
	roomdv1.RegisterEventServiceServer(server, backendRouter{})
	roomdv1.RegisterRoomServiceServer(server, backendRouter{})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	t.Setenv("ROOMD_ADDR", listener.Addr().String())
	t.Setenv("ROOMD_TOKEN", "good")
}

func (backendRouter) WatchEvents(req *roomdv1.WatchEventsRequest, stream roomdv1.EventService_WatchEventsServer) error {
	if req.GetCursor() == "" {
		paid := &roomdv1.Event_Emitted{Emitted: &roomdv1.Message{Name: "paid\x1b", Body: []byte("\xa1\x61n\x07")}}
		ended := &roomdv1.Event_Ending{Ending: &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_FINISHED, Result: []byte{1}}}
		for _, resp := range []*roomdv1.WatchEventsResponse{
			{Cursor: "c0"},
			{Cursor: "c1", Event: &roomdv1.Event{Id: "r/1", RoomId: req.GetRoomId(), RoomType: req.GetType(), Counter: 1, What: paid}},
			{Cursor: "c2", Event: &roomdv1.Event{Id: "r/2", RoomId: req.GetRoomId(), RoomType: req.GetType(), Counter: 2, What: ended}},
			{Cursor: "c3"},
		} {
			_ = stream.Send(resp)
		}
	}
	return apierr.New(apierr.CursorExpired, "cursor %q has expired", req.GetCursor())
}

func (backendRouter) SendCommand(_ context.Context, req *roomdv1.SendCommandRequest) (*roomdv1.SendCommandResponse, error) {
	return map[string]*roomdv1.SendCommandResponse{
		"echo": {Answer: req.GetBody()}, "bad": {Rejection: "not now"}, "old": {AnswerLost: true},
	}[req.GetName()], nil
}

func TestEventsPrintAndGoOnFromTheCursorFile(t *testing.T) {
	useBackendRouter(t)
	dir := t.TempDir()
	file := filepath.Join(dir, "cursor")
	got := runWithInput(t, "", "events", "--json", "--room", "r", "--type", "t", "--cursor-file", file)
	want := `{"id":"r/1","cursor":"c1","room":"r","type":"t","counter":1,"publishedAt":"1970-01-01T00:00:00Z","name":"paid\u001b","body":{"n":7}}
{"id":"r/2","cursor":"c2","room":"r","type":"t","counter":2,"publishedAt":"1970-01-01T00:00:00Z","ending":{"reason":"finished","result":1}}
`
	if got.stdout != want || got.status != exitFailed {
		t.Errorf("got %+v, want %s", got, want)
	}
	expectFailure(t, `cursor "c3" has expired`, "events", "--from-now", "--cursor-file", file)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 {
		t.Errorf("the folder holds %v, with error %v", left, err)
	}
	if got := runWithInput(t, "", "events", "--type", "t"); !strings.Contains(got.stdout, `r/1  t  emitted paid\x1b  {"n":7}`) {
		t.Errorf("got %+v", got)
	}
	expectFailure(t, "save the cursor", "events", "--cursor-file", filepath.Join(dir, "missing", "cursor"))
	expectFailure(t, "not a file that holds a cursor", "events", "--cursor-file", dir)
	expectFailure(t, "can't be used together", "events", "--cursor", "c1", "--from-now")
}

func TestEventsGiveUpOnAClusterThatNeverAnswers(t *testing.T) {
	expectFailure(t, "--timeout of 50ms", "events", "--addr", listenOnLoopback(t).Addr().String(), "--token", "t", "--timeout", "50ms")
}

func TestSendPrintsTheOutcome(t *testing.T) {
	useBackendRouter(t)
	expectOutput(t, "accepted\n", "rooms", "send", "r", "echo")
	expectOutput(t, `{"n":1}`+"\n", "rooms", "send", "r", "echo", `{"n":1}`)
	expectOutput(t, `{"requestId":"a","answer":[1]}`+"\n", "rooms", "send", "r", "echo", "[1]", "--request-id", "a", "--json")
	expectFailure(t, "rejected the command: not now", "rooms", "send", "r", "bad")
	expectFailure(t, "no longer has its outcome", "rooms", "send", "r", "old")
	expectFailure(t, "the command's body", "rooms", "send", "r", "echo", "{")
}
