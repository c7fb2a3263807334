package security

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"go.yaml.in/yaml/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// allowed says who may make each call. A call that is missing here fails the test.
var allowed = map[string]string{
	"RoomService.CreateRoom":         "operator backend player",
	"RoomService.GetRoom":            "operator backend player",
	"RoomService.ListRooms":          "operator backend player",
	"RoomService.WatchRoom":          "operator backend player",
	"RoomService.WatchRooms":         "operator backend player",
	"RoomService.ListActorRooms":     "operator backend player",
	"RoomService.CloseRoom":          "operator backend",
	"RoomService.SendCommand":        "operator backend",
	"RoomService.GetSnapshot":        "operator backend",
	"EventService.WatchEvents":       "operator backend",
	"GuestService.SignInGuest":       "anyone",
	"PlayService.Play":               "player",
	"BindingService.Bind":            "player authority",
	"OperatorService.CreateToken":    "operator backend",
	"OperatorService.ApplyRoomTypes": "operator",
	"OperatorService.ListRoomTypes":  "operator",
	"OperatorService.ListHosts":      "operator",
	"OperatorService.DrainHost":      "operator",
	"OperatorService.GetDrain":       "operator",
	"OperatorService.UndrainHost":    "operator",
	"OperatorService.RetryRoom":      "operator",
	"OperatorService.ListMoves":      "operator",
	"OperatorService.UploadBuild":    "operator deploy",
	"OperatorService.Deploy":         "operator deploy",
	"OperatorService.ListBuilds":     "operator deploy",
	"OperatorService.RemoveGame":     "operator deploy",
	"BackupService.Backup":           "operator",
	"BackupService.Restore":          "operator",
	"LinkService.Try":                "link",
	"LinkService.Link":               "link",
	"LinkService.Probe":              "link",

	"BackendService.AddBackend":          "operator",
	"BackendService.ListBackends":        "operator",
	"BackendService.RemoveBackend":       "operator",
	"BackendService.PauseBackend":        "operator",
	"BackendService.ResumeBackend":       "operator",
	"BackendService.SetBackendUrl":       "operator",
	"BackendService.RotateBackendSecret": "operator",
	"StreamService.ListStreams":          "operator",
	"StreamService.RaiseStreams":         "operator",
	"WebhookService.AddWebhook":          "operator",
	"WebhookService.ListWebhooks":        "operator",
	"WebhookService.RemoveWebhook":       "operator",
	"WebhookService.PauseWebhook":        "operator",
	"WebhookService.ResumeWebhook":       "operator",
	"WebhookService.SetWebhookUrl":       "operator",
	"WebhookService.RotateWebhookSecret": "operator",
	"WebhookService.SkipWebhookEvent":    "operator",
}

// verdict is the result of a call's token check. What its handler then made of an empty request does not matter.
type verdict string

const (
	admitted        verdict = "admitted"
	unauthenticated verdict = "unauthenticated"
	forbidden       verdict = "forbidden"
)

type caller struct {
	name, token string
	scope       auth.Scope // empty if the token is no good
	studio      bool
}

func (r *rig) callers() []caller {
	sign := func(key auth.Key, scope auth.Scope, life time.Duration) string {
		return cluster.Must(key.Sign(auth.Claims{Scope: scope, Subject: "ann", Types: []string{"*"}, Create: true, Expires: time.Now().Add(life)}))(r.t)
	}
	guest := cluster.Must(r.Key.NewGuest(time.Now()))(r.t)
	callers := []caller{
		{name: "no token"},
		{name: "a guest's credential", token: guest.Credential},
		{name: "the studio's player under a guest's actor", token: r.studio.sign(r.t, auth.Player, guest.Actor)},
		{name: "an expired token", token: sign(r.Key, auth.Operator, -time.Hour)},
		{name: "another cluster's token", token: sign(auth.NewKey(), auth.Operator, time.Hour)},
		{name: "the studio's player", token: r.studio.sign(r.t, auth.Player, "ann"), scope: auth.Player, studio: true},
	}
	for _, scope := range []auth.Scope{auth.Operator, auth.Backend, auth.Player, auth.Authority, auth.Deploy, auth.Link} {
		callers = append(callers, caller{name: string(scope), token: sign(r.Key, scope, time.Hour), scope: scope})
		if scope != auth.Player {
			callers = append(callers, caller{name: "the studio's " + string(scope), token: r.studio.sign(r.t, scope, "ann")})
		}
	}
	return callers
}

// tryAll makes a call, named as in a .proto, as each caller.
func (r *rig) tryAll(t *testing.T, fullName string, try func(token string) verdict) {
	parts := strings.Split(fullName, ".")
	name := strings.Join(parts[len(parts)-2:], ".")
	scopes, listed := allowed[name]
	if !listed {
		t.Errorf("nothing says who may call %s", name)
		return
	}
	for _, c := range r.callers() {
		want := forbidden
		if scopes == "anyone" {
			want = admitted
		} else if c.scope == "" || c.studio && scopes == "link" { // hosts know no issuer
			want = unauthenticated
		} else if slices.Contains(strings.Fields(scopes), string(c.scope)) {
			want = admitted
		}
		if got := try(c.token); got != want {
			t.Errorf("%s by %s: %s, want %s", name, c.name, got, want)
		}
	}
}

func (suite) TestEveryCallAndRouteTakesOnlyItsScopes(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, 1)
	t.Run("gRPC", r.tryRPCs)
	t.Run("HTTP", r.tryRoutes)
	t.Run("WebSocket", r.trySocket)
	t.Run("the other routes", r.tryOtherRoutes)
}

func (r *rig) tryRPCs(t *testing.T) {
	router, host := connect(t, r.Routers[0].GRPC, r.TLS.Client), connect(t, r.Hosts[0].GRPC, r.linkTLS())
	found := 0
	for file := range protoregistry.GlobalFiles.RangeFiles {
		if !strings.HasPrefix(string(file.Package()), "roomd.") {
			continue
		}
		for i := range file.Services().Len() {
			service, conn := file.Services().Get(i), router
			if service.Name() == "LinkService" {
				conn = host
			}
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				r.tryAll(t, string(method.FullName()), func(token string) verdict { return call(probe.Context(t), conn, method, token) })
				found++
			}
		}
	}
	if found != len(allowed) {
		t.Errorf("the descriptors have %d calls, and the table %d", found, len(allowed))
	}
}

func call(ctx context.Context, conn *grpc.ClientConn, method protoreflect.MethodDescriptor, token string) verdict {
	if token != "" {
		ctx = auth.WithToken(ctx, token)
	}
	ctx = metadata.AppendToOutgoingContext(ctx, link.IncarnationHeader, "another")
	request := new(emptypb.Empty)
	if method.IsStreamingServer() {
		request.ProtoReflect().SetUnknown([]byte{0xff}) // does not decode, so a stream that is let in ends at once
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	if err == nil {
		_, _ = stream.SendMsg(request), stream.CloseSend() // RecvMsg has the cause
		err = stream.RecvMsg(new(emptypb.Empty))
	}
	switch code := status.Code(err); {
	case code == codes.Unauthenticated:
		return unauthenticated
	case code == codes.PermissionDenied:
		return forbidden
	case errors.Is(err, io.EOF), slices.Contains([]codes.Code{codes.OK, codes.InvalidArgument, codes.NotFound, codes.Internal}, code):
		return admitted
	}
	return verdict(err.Error())
}

func (r *rig) request(t *testing.T, web *http.Client, method, url, token string) int {
	req := cluster.Must(http.NewRequestWithContext(probe.Context(t), method, url, nil))(t)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := web.Do(req)
	cluster.Check(t, err)
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body)
	return resp.StatusCode
}

func (r *rig) tryRoutes(t *testing.T) {
	var file struct {
		HTTP struct{ Rules []map[string]string }
	}
	cluster.Check(t, yaml.Unmarshal([]byte(read(t, "../../proto/http.yaml")), &file))
	if len(file.HTTP.Rules) == 0 {
		t.Fatal("no route was found")
	}
	web := r.web()
	for _, rule := range file.HTTP.Rules {
		for method, path := range rule {
			if method == "selector" || method == "body" {
				continue
			}
			url := "https://" + r.Routers[0].HTTP + regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "absent")
			r.tryAll(t, rule["selector"], func(token string) verdict {
				switch code := r.request(t, web, strings.ToUpper(method), url, token); code {
				case http.StatusUnauthorized:
					return unauthenticated
				case http.StatusForbidden:
					return forbidden
				case http.StatusOK, http.StatusBadRequest, http.StatusNotFound:
					return admitted
				default:
					return verdict(http.StatusText(code))
				}
			})
		}
	}
}

// hello opens a socket, asks for a seat, and returns the first frame, by its kind.
func (r *rig) hello(t *testing.T, token, roomID string) (frame map[string]struct{ Code string }) {
	ctx := probe.Context(t)
	socket, _, err := websocket.Dial(ctx, "wss://"+r.Routers[0].HTTP+"/v1/play", &websocket.DialOptions{HTTPClient: r.web()}) //nolint:bodyclose // Dial closes it
	cluster.Check(t, err)
	defer func() { _ = socket.CloseNow() }()
	hello := fmt.Sprintf(`{"hello":{"protocolVersion":1,"token":%q,"session":"a-session-of-the-test","roomId":%q}}`, token, roomID)
	cluster.Check(t, socket.Write(ctx, websocket.MessageText, []byte(hello)))
	_, text, err := socket.Read(ctx)
	cluster.Check(t, err)
	cluster.Check(t, json.Unmarshal(text, &frame))
	return frame
}

func (r *rig) trySocket(t *testing.T) {
	room := r.play(r.studio.sign(t, auth.Player, "bob")).RoomID()
	r.tryAll(t, "PlayService.Play", func(token string) verdict {
		switch refusal, refused := r.hello(t, token, room)["error"]; {
		case !refused:
			return admitted
		case refusal.Code == "bad_token", refusal.Code == "token_expired":
			return unauthenticated
		default:
			return verdict(refusal.Code)
		}
	})
}

// tryOtherRoutes checks those that need no token, and that a dev cluster's are absent.
func (r *rig) tryOtherRoutes(t *testing.T) {
	router, host, web := "https://"+r.Routers[0].HTTP, "http://"+r.Hosts[0].HTTP, r.web()
	for want, routes := range map[int][]string{
		http.StatusOK: {
			"GET " + router + "/healthz", "GET " + router + "/readyz", "GET " + router + "/v1/openapi.json",
			"GET " + router + "/console/", "GET " + host + "/healthz", "GET " + host + "/readyz", "GET " + host + "/metrics",
		},
		http.StatusNotFound: {
			"POST " + router + "/dev/codes", "POST " + router + "/dev/session", "POST " + router + "/dev/bots", "POST " + router + "/dev/kill",
			"POST " + router + "/dev/guest", "GET " + router + "/arena/", "GET " + router + "/debug/pprof/", "GET " + host + "/v1/rooms",
			"GET " + router + "/metrics",
		},
	} {
		for _, route := range routes {
			method, url, _ := strings.Cut(route, " ")
			for _, c := range r.callers() {
				if got := r.request(t, web, method, url, c.token); got != want {
					t.Errorf("%s by %s: status %d, want %d", route, c.name, got, want)
				}
			}
		}
	}
}
