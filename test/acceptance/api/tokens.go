package api

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var allScopes = []auth.Scope{auth.Operator, auth.Backend, auth.Player, auth.Authority, auth.Deploy, auth.Link}

func scoped(ctx context.Context, t *testing.T, scope auth.Scope) context.Context {
	t.Helper()
	return auth.WithToken(ctx, cluster.Must(shared.Token(auth.Claims{Scope: scope, Subject: "holder", Types: []string{"*"}, Create: true}))(t))
}

func expiredToken(t *testing.T, api *cluster.API) string {
	t.Helper()
	return cluster.Must(api.Token(auth.Claims{Scope: auth.Operator, Expires: time.Now().Add(-time.Hour)}))(t)
}

// methods lists every call of the services, so that a new one cannot go untested.
func methods(services ...grpc.ServiceDesc) (names []string) {
	for _, service := range services {
		for _, method := range service.Methods {
			names = append(names, "/"+service.ServiceName+"/"+method.MethodName)
		}
		for _, method := range service.Streams {
			names = append(names, "/"+service.ServiceName+"/"+method.StreamName)
		}
	}
	return names
}

var publicMethods = methods(roomdv1.RoomService_ServiceDesc, roomdv1.PlayService_ServiceDesc, roomdv1.BindingService_ServiceDesc,
	roomdv1.OperatorService_ServiceDesc, roomdv1.EventService_ServiceDesc, roomdv1.WebhookService_ServiceDesc, roomdv1.BackupService_ServiceDesc,
	roomdv1.BackendService_ServiceDesc, roomdv1.StreamService_ServiceDesc)

// callEmpty sends an empty request to a method of any shape, and reads one response.
func callEmpty(ctx context.Context, conn *grpc.ClientConn, method string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, method)
	if err != nil {
		return err
	}
	_ = stream.SendMsg(new(emptypb.Empty)) // RecvMsg has the cause
	_ = stream.CloseSend()
	return stream.RecvMsg(new(emptypb.Empty))
}

func (suite) TestEveryCallRefusesABadToken(t *testing.T) {
	ctx := begin(t)
	foreign := cluster.Must(auth.NewKey().Sign(auth.Claims{Scope: auth.Operator, Expires: time.Now().Add(time.Hour)}))(t)
	for addr, methods := range map[string][]string{
		shared.Routers[0].GRPC: publicMethods,
		shared.Hosts[0].GRPC:   methods(clusterpb.LinkService_ServiceDesc),
	} {
		conn := cluster.Connect(t, addr)
		for _, method := range methods {
			with := func(token string) error { return callEmpty(auth.WithToken(ctx, token), conn, method) }
			refusedCall(t, method, callEmpty(ctx, conn, method), apierr.BadToken, "a token is required")
			refusedCall(t, method, with("nonsense"), apierr.BadToken, "well-formed")
			refusedCall(t, method, with(foreign), apierr.BadToken, "this cluster's key")
			refusedCall(t, method, with(expiredToken(t, shared.API)), apierr.TokenExpired, "expired at")
		}
	}
}

func (suite) TestEveryCallTakesOnlyItsScopes(t *testing.T) {
	ctx := begin(t)
	operators, backends, everyone := allScopes[:1], allScopes[:2], allScopes[:3]
	deployers := []auth.Scope{auth.Operator, auth.Deploy}
	allowed := map[string][]auth.Scope{
		roomdv1.PlayService_Play_FullMethodName:               {auth.Player},
		roomdv1.BindingService_Bind_FullMethodName:            {auth.Player, auth.Authority},
		roomdv1.RoomService_CreateRoom_FullMethodName:         everyone,
		roomdv1.RoomService_GetRoom_FullMethodName:            everyone,
		roomdv1.RoomService_ListRooms_FullMethodName:          everyone,
		roomdv1.RoomService_WatchRoom_FullMethodName:          everyone,
		roomdv1.RoomService_WatchRooms_FullMethodName:         everyone,
		roomdv1.RoomService_ListActorRooms_FullMethodName:     everyone,
		roomdv1.RoomService_GetSnapshot_FullMethodName:        backends,
		roomdv1.RoomService_CloseRoom_FullMethodName:          backends,
		roomdv1.RoomService_SendCommand_FullMethodName:        backends,
		roomdv1.EventService_WatchEvents_FullMethodName:       backends,
		roomdv1.OperatorService_CreateToken_FullMethodName:    backends,
		roomdv1.OperatorService_ApplyRoomTypes_FullMethodName: operators,
		roomdv1.OperatorService_ListRoomTypes_FullMethodName:  operators,
		roomdv1.OperatorService_ListMoves_FullMethodName:      operators,
		roomdv1.OperatorService_RetryRoom_FullMethodName:      operators,
		roomdv1.OperatorService_ListHosts_FullMethodName:      operators,
		roomdv1.OperatorService_DrainHost_FullMethodName:      operators,
		roomdv1.OperatorService_GetDrain_FullMethodName:       operators,
		roomdv1.OperatorService_UndrainHost_FullMethodName:    operators,
		roomdv1.OperatorService_UploadBuild_FullMethodName:    deployers,
		roomdv1.OperatorService_Deploy_FullMethodName:         deployers,
		roomdv1.OperatorService_ListBuilds_FullMethodName:     deployers,
		roomdv1.OperatorService_RemoveGame_FullMethodName:     deployers,
	}
	for _, method := range methods(roomdv1.WebhookService_ServiceDesc, roomdv1.BackendService_ServiceDesc, roomdv1.BackupService_ServiceDesc, roomdv1.StreamService_ServiceDesc) {
		allowed[method] = operators
	}
	for _, method := range publicMethods {
		if allowed[method] == nil {
			t.Fatalf("add the scopes of %s to this test", method)
		}
		for _, scope := range allScopes {
			call, err := fmt.Sprint(method, " as ", scope), callEmpty(scoped(ctx, t, scope), shared.Conn, method)
			if !slices.Contains(allowed[method], scope) {
				refusedCall(t, call, err, apierr.Forbidden, "scope", string(scope))
			} else if err != nil && method == roomdv1.BackupService_Restore_FullMethodName {
				refusedCall(t, call, err, apierr.Refused, "empty cluster") // other tests have made rooms
			} else if err != nil {
				refusedCall(t, call, err, apierr.Invalid)
			}
		}
	}
}

func (suite) TestAHostTakesOnlyARoutersToken(t *testing.T) {
	ctx := begin(t)
	conn := cluster.Connect(t, shared.Hosts[0].GRPC)
	for _, method := range methods(clusterpb.LinkService_ServiceDesc) {
		for _, scope := range allScopes {
			call, err := fmt.Sprint(method, " as ", scope), callEmpty(scoped(ctx, t, scope), conn, method)
			if scope == auth.Link {
				refusedCall(t, call, err, apierr.NotFound, "incarnation")
			} else {
				refusedCall(t, call, err, apierr.Forbidden, "only routers")
			}
		}
	}
}

func (suite) TestABackendMakesOnlyPlayerTokens(t *testing.T) {
	ctx := scoped(begin(t), t, auth.Backend)
	for _, scope := range []roomdv1.Scope{roomdv1.Scope_SCOPE_OPERATOR, roomdv1.Scope_SCOPE_BACKEND, roomdv1.Scope_SCOPE_AUTHORITY} {
		_, err := shared.Operator.CreateToken(ctx, &roomdv1.CreateTokenRequest{Scope: scope, Types: []string{"*"}})
		refusedCall(t, scope.String(), err, apierr.Forbidden, "only player tokens")
	}
	made := cluster.Must(shared.Operator.CreateToken(ctx, &roomdv1.CreateTokenRequest{Scope: roomdv1.Scope_SCOPE_PLAYER, Subject: "ann"}))(t)
	claims := cluster.Must(shared.Key.Verify(made.GetToken()))(t)
	equal(t, "the token", claims, auth.Claims{Scope: auth.Player, Subject: "ann", Expires: made.GetExpiresAt().AsTime()})
}

func (suite) TestAPlayerCreatesOnlyGrantedTypesAndJoinsAny(t *testing.T) {
	ctx := begin(t)
	granted, other, admin := declare(t, shared), declare(t, shared), operator(t)
	ann := probe.Dial(t, cluster.Must(admin.PlayerToken(ctx, "ann", client.TokenOptions{Types: []string{granted}, Create: true}))(t), shared.Addrs()...)
	cluster.Must(ann.Create(ctx, granted, client.CreateOptions{}))(t)
	_, err := ann.Create(ctx, other, client.CreateOptions{})
	refused(t, err, client.ErrForbidden, other)
	_, err = ann.JoinOrCreate(ctx, client.RoomFilter{Type: other}, client.JoinOptions{})
	refused(t, err, client.ErrForbidden, other)

	room := cluster.Must(admin.Create(ctx, other, client.CreateOptions{}))(t)
	equal(t, "the room", cluster.Must(ann.JoinOrCreate(ctx, client.RoomFilter{Type: other}, client.JoinOptions{}))(t).RoomID(), room.ID)
}

func (suite) TestTheSDKRenewsAnExpiredToken(t *testing.T) {
	ctx := begin(t)
	tokens := make(chan string, 2)
	tokens <- expiredToken(t, shared.API)
	tokens <- shared.AdminToken
	close(tokens)
	c := cluster.Must(client.Dial(client.Options{
		Addrs: shared.Addrs(), TokenSource: func(context.Context) (string, error) { return <-tokens, nil },
	}))(t)
	defer c.Close()
	cluster.Must(c.Create(ctx, declare(t, shared), client.CreateOptions{}))(t)

	_, err := probe.Dial(t, expiredToken(t, shared.API), shared.Addrs()...).Get(ctx, "any")
	refused(t, err, client.ErrTokenExpired)
}
