package cli

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// scriptedRouter gives the answers that a real router gives only by bad luck.
type scriptedRouter struct {
	roomdv1.UnimplementedRoomServiceServer
	roomdv1.UnimplementedOperatorServiceServer

	mu      sync.Mutex
	creates []*roomdv1.CreateRoomRequest
	watches int
}

func listenOnLoopback(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// useScriptedRouter points commands at a dead router, a frozen one and a scripted one.
func useScriptedRouter(t *testing.T) *scriptedRouter {
	dead, frozen, live := listenOnLoopback(t), listenOnLoopback(t), listenOnLoopback(t)
	_ = dead.Close()
	router, server := &scriptedRouter{}, grpc.NewServer()
	roomdv1.RegisterRoomServiceServer(server, router)
	roomdv1.RegisterOperatorServiceServer(server, router)
	go func() { _ = server.Serve(live) }()
	t.Cleanup(server.Stop)
	t.Setenv("ROOMD_ADDR", dead.Addr().String()+","+frozen.Addr().String()+","+live.Addr().String())
	t.Setenv("ROOMD_TOKEN", "good")
	return router
}

func sampleRoom(id string, phase roomdv1.Phase) *roomdv1.Room {
	return &roomdv1.Room{Id: id, Type: "t", Phase: phase, Epoch: 2, Listed: true, Capacity: 8, CreatedAt: timestamppb.New(time.Unix(60, 0))}
}

func (r *scriptedRouter) CreateRoom(_ context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.creates = append(r.creates, req)
	switch {
	case req.GetType() == "unknown":
		return nil, apierr.New(apierr.UnknownType, "no such type \x1b[2J")
	case len(r.creates) < 3 || req.GetType() == "stuck":
		return nil, apierr.New(apierr.Unavailable, "the store is down")
	}
	return &roomdv1.CreateRoomResponse{Room: sampleRoom("r1", roomdv1.Phase_PHASE_RUNNING)}, nil
}

func (r *scriptedRouter) created() []*roomdv1.CreateRoomRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.creates
}

func (*scriptedRouter) GetRoom(ctx context.Context, req *roomdv1.GetRoomRequest) (*roomdv1.GetRoomResponse, error) {
	if auth.Bearer(ctx) != "good" {
		return nil, apierr.New(apierr.BadToken, "bad token")
	}
	room := sampleRoom(req.GetId(), roomdv1.Phase_PHASE_RUNNING)
	if req.GetId() == "over" {
		room.Phase = roomdv1.Phase_PHASE_CLOSED
		room.Ending = &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED, Result: []byte("\xa1\x61n\x07")}
		return &roomdv1.GetRoomResponse{Room: room}, nil
	}
	room.Seats = []*roomdv1.Seat{{Actor: "a\x1b\u009b\n", InGrace: true}, {Actor: "b", Spectator: true}}
	room.Reserved, room.CreatedBy = []string{"c", "d"}, "backend"
	return &roomdv1.GetRoomResponse{Room: room, Progress: &roomdv1.Progress{
		Tick: 90, SnapshotAge: durationpb.New(250 * time.Millisecond), Protection: roomdv1.Protection_PROTECTION_PROTECTED,
	}}, nil
}

func (*scriptedRouter) ListRooms(_ context.Context, req *roomdv1.ListRoomsRequest) (*roomdv1.ListRoomsResponse, error) {
	if req.GetType() == "none" {
		return &roomdv1.ListRoomsResponse{}, nil
	}
	page := req.GetPageToken()
	return &roomdv1.ListRoomsResponse{
		Rooms:         []*roomdv1.Room{sampleRoom("r"+page, roomdv1.Phase_PHASE_RUNNING)},
		NextPageToken: map[string]string{"": "2", "2": "3"}[page],
	}, nil
}

func (r *scriptedRouter) WatchRoom(_ *roomdv1.WatchRoomRequest, stream grpc.ServerStreamingServer[roomdv1.WatchRoomResponse]) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := stream.Send(&roomdv1.WatchRoomResponse{Room: sampleRoom("r", roomdv1.Phase_PHASE_RUNNING)}); err != nil {
		return err
	}
	if r.watches++; r.watches == 1 {
		return apierr.New(apierr.Unavailable, "the router is stopping")
	}
	stale := sampleRoom("r", roomdv1.Phase_PHASE_RECOVERING)
	stale.Epoch--
	if err := stream.Send(&roomdv1.WatchRoomResponse{Room: stale}); err != nil {
		return err
	}
	return stream.Send(&roomdv1.WatchRoomResponse{Room: sampleRoom("r", roomdv1.Phase_PHASE_CLOSED)})
}

func (*scriptedRouter) ListHosts(context.Context, *roomdv1.ListHostsRequest) (*roomdv1.ListHostsResponse, error) {
	return &roomdv1.ListHostsResponse{Hosts: []*roomdv1.Host{{Name: "h", State: roomdv1.HostState_HOST_STATE_READY}}}, nil
}

func (*scriptedRouter) RetryRoom(_ context.Context, req *roomdv1.RetryRoomRequest) (*roomdv1.RetryRoomResponse, error) {
	if req.GetId() != "stopped" {
		return nil, apierr.New(apierr.NotFound, "there is no room %q", req.GetId())
	}
	return &roomdv1.RetryRoomResponse{}, nil
}

func TestRetryNamesItsRoom(t *testing.T) {
	useScriptedRouter(t)
	expectOutput(t, `{"id":"stopped"}`+"\n", "rooms", "retry", "stopped", "--json")
	expectFailure(t, `there is no room "other"`, "rooms", "retry", "other")
}

func TestRoomsPrintExactly(t *testing.T) {
	useScriptedRouter(t)
	expectOutput(t, `{"id":"r","type":"t","phase":"running","epoch":2,"stream":"ROOMD_ROOMS","detail":"","key":"","listed":true,"locked":false,`+
		`"properties":{},"capacity":8,"players":0,"seats":[{"actor":"a\u001b\u009b\n","spectator":false,"inGrace":true},`+
		`{"actor":"b","spectator":true,"inGrace":false}],"reserved":["c","d"],"createdAt":"1970-01-01T00:01:00Z","createdBy":"backend","closeReason":"","closeDetail":"",`+
		`"result":null,"tick":90,"snapshotAgeMs":250,"protection":"protected"}`+"\n", "rooms", "get", "r", "--json")
	expectOutput(t, `id            r
type          t
phase         running
epoch         2
tick          90
snapshot age  250ms
protection    protected
stream        ROOMD_ROOMS
created       1970-01-01T00:01:00Z
created by    backend
players       3/8 (2 reserved)
seat          a\x1b\u009b\n (in grace)
seat          b (spectator)
reserved      c
reserved      d
`, "rooms", "get", "r")
	if got := succeed(t, "rooms", "get", "over", "--json"); !strings.HasSuffix(got, `"closeReason":"game_failed","closeDetail":"","result":{"n":7}}`+"\n") {
		t.Errorf("got %s", got)
	}
}

func TestListsHoldEveryPageAndAreNeverNull(t *testing.T) {
	useScriptedRouter(t)
	if got := succeed(t, "rooms", "list"); strings.Count(got, "running") != 3 || !strings.Contains(got, "\nr3 ") {
		t.Errorf("got %s", got)
	}
	expectOutput(t, "[]\n", "rooms", "list", "--type", "none", "--json")
	if got := succeed(t, "hosts", "list", "--json"); !strings.HasPrefix(got, `[{"name":"h","state":"ready","rooms":[],`) {
		t.Errorf("got %s", got)
	}
}

func TestCreateRetriesUnderOneRequestID(t *testing.T) {
	router := useScriptedRouter(t)
	succeed(t, "rooms", "create", "t", "--property", `a=b=c,d;e\`, "--reserve", "x,y", "--params", `{"n":7}`, "--key", "k", "--unlisted")
	creates := router.created()
	want := &roomdv1.CreateRoomRequest{
		Type: "t", RequestId: creates[0].GetRequestId(), Properties: map[string]string{"a": `b=c,d;e\`},
		Reserved: []string{"x,y"}, Params: []byte("\xa1\x61n\x07"), Key: "k", Unlisted: true,
	}
	if len(creates) != 3 || want.GetRequestId() == "" || !proto.Equal(creates[2], want) {
		t.Errorf("got %v, want three of %v", creates, want)
	}
	expectFailure(t, `roomd: no such type \x1b[2J`, "rooms", "create", "unknown")
	if n := len(router.created()); n != 4 {
		t.Errorf("a final refusal was tried %d times", n-3)
	}
	expectFailure(t, "--request-id mine", "rooms", "create", "stuck", "--request-id", "mine", "--timeout", "1s")
}

func TestWatchResumesWithoutRepeatingOrGoingBack(t *testing.T) {
	useScriptedRouter(t)
	lines := strings.Split(strings.TrimSpace(succeed(t, "rooms", "watch", "r", "--json")), "\n")
	if len(lines) != 2 || !strings.Contains(lines[0], `"running"`) || !strings.Contains(lines[1], `"phase":"closed"`) {
		t.Errorf("got %q", lines)
	}
}

func TestAnUnreachableClusterIsNamed(t *testing.T) {
	t.Setenv("ROOMD_TOKEN", "good")
	dead, frozen := listenOnLoopback(t), listenOnLoopback(t)
	_ = dead.Close()
	for _, command := range []string{"get", "watch", "create"} {
		addr := dead.Addr().String()
		expectFailure(t, "cannot reach the cluster at "+addr, "rooms", command, "r", "--addr", addr)
		addr = frozen.Addr().String()
		expectFailure(t, "no answer from the cluster at "+addr, "rooms", command, "r", "--addr", addr, "--timeout", "50ms")
	}
}

func TestATypedDataDirWinsOverTheEnvironmentsCluster(t *testing.T) {
	useScriptedRouter(t)
	expectFailure(t, "roomd: bad token\n", "rooms", "get", "r", "--token", "bad")
	expectFailure(t, devfile.ErrNoCluster.Error(), "rooms", "get", "r", "--data-dir", t.TempDir())
}
