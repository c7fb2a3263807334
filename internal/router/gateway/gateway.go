// Package gateway serves the API's unary calls as HTTP and plain JSON. It calls
// the same handlers as gRPC does, through the same interceptor.
package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	routes "github.com/roomd-dev/roomd/internal/router/gateway/routes"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// transferTimeout is how long a client gets to send a body, and again to take the answer.
const transferTimeout = 30 * time.Second

// Gateway is an http.Handler, on which services are registered as on a gRPC server.
type Gateway struct {
	mux         *runtime.ServeMux
	interceptor grpc.UnaryServerInterceptor
	methods     map[string]method
}

type method struct {
	service any
	handle  grpc.MethodHandler
}

// New makes a gateway whose every call passes through the interceptor.
func New(interceptor grpc.UnaryServerInterceptor) *Gateway {
	g := &Gateway{interceptor: interceptor, methods: map[string]method{}}
	g.mux = runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec{}),
		runtime.WithIncomingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.SetQueryParameterParser(strictQuery{}),
		runtime.WithForwardResponseOption(func(_ context.Context, w http.ResponseWriter, _ proto.Message) error {
			allowWrite(w)
			return nil
		}),
		runtime.WithDisablePathLengthFallback(),
		// By default an escaped slash in an id divides the path, and so leads to another route.
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, _ *http.Request, err error) {
			WriteError(w, err)
		}),
		runtime.WithRoutingErrorHandler(func(_ context.Context, _ *runtime.ServeMux, _ runtime.Marshaler, w http.ResponseWriter, r *http.Request, _ int) {
			WriteError(w, apierr.New(apierr.NotFound, "there is no route %s %.200q", r.Method, r.URL.Path))
		}),
	)
	// These only add routes, and cannot fail.
	_ = routes.RegisterRoomServiceHandlerClient(context.Background(), g.mux, roomdv1.NewRoomServiceClient(loopback{g}))
	_ = routes.RegisterOperatorServiceHandlerClient(context.Background(), g.mux, roomdv1.NewOperatorServiceClient(loopback{g}))
	_ = routes.RegisterWebhookServiceHandlerClient(context.Background(), g.mux, roomdv1.NewWebhookServiceClient(loopback{g}))
	_ = routes.RegisterBackendServiceHandlerClient(context.Background(), g.mux, roomdv1.NewBackendServiceClient(loopback{g}))
	_ = routes.RegisterStreamServiceHandlerClient(context.Background(), g.mux, roomdv1.NewStreamServiceClient(loopback{g}))
	_ = routes.RegisterGuestServiceHandlerClient(context.Background(), g.mux, roomdv1.NewGuestServiceClient(loopback{g}))
	_ = g.mux.HandlePath(http.MethodGet, "/v1/openapi.json", serveOpenAPI)
	return g
}

// RegisterService makes Gateway a grpc.ServiceRegistrar.
func (g *Gateway) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		g.methods["/"+desc.ServiceName+"/"+m.MethodName] = method{service, m.Handler}
	}
}

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.ServeUpTo(w, r, limits.Request)
}

// ServeUpTo serves a call whose body may have up to limit bytes.
func (g *Gateway) ServeUpTo(w http.ResponseWriter, r *http.Request, limit int64) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err != nil {
		WriteError(w, apierr.New(apierr.Invalid, "read the body, of at most %d bytes within %s: %v", limit, transferTimeout, err))
		return
	}
	_ = control.SetReadDeadline(time.Time{}) // it would cancel a call that waits through a failover
	// The routes would skip it, and carry out "drain?dryRun=true" for real.
	if r.Method != http.MethodGet && r.URL.RawQuery != "" {
		WriteError(w, apierr.New(apierr.Invalid, "%s takes no query parameters: a POST's fields go in its JSON body", r.Method))
		return
	}
	r.URL.RawPath = r.URL.EscapedPath() // where it is empty, the mux unescapes the path twice
	r.Body = io.NopCloser(bytes.NewReader(body))
	g.mux.ServeHTTP(w, r)
}

func allowWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
}

// WriteError answers with {"error": Error}, under the HTTP status that fits.
func WriteError(w http.ResponseWriter, err error) {
	refusal := apierr.From(err)
	w.Header().Set("Content-Type", "application/json")
	status := runtime.HTTPStatusFromCode(refusal.GRPCStatus().Code())
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "%s\n", errorJSON(refusal))
}

func errorJSON(refusal *apierr.Error) []byte {
	detail, _ := plainjson.Marshal(refusal.Detail) // it holds only text
	return fmt.Appendf(nil, `{"error":%s}`, detail)
}

// loopback is a gRPC connection to the gateway's own services.
type loopback struct{ *Gateway }

func (l loopback) Invoke(ctx context.Context, name string, req, resp any, _ ...grpc.CallOption) error {
	md, _ := metadata.FromOutgoingContext(ctx)
	m := l.methods[name]
	result, err := m.handle(m.service, metadata.NewIncomingContext(ctx, md), func(into any) error {
		// Going through bytes refuses what gRPC would, such as a query that is not UTF-8.
		data, err := proto.Marshal(req.(proto.Message))
		if err != nil {
			return apierr.New(apierr.Invalid, "%v", err)
		}
		return proto.Unmarshal(data, into.(proto.Message))
	}, l.interceptor)
	if err == nil {
		proto.Merge(resp.(proto.Message), result.(proto.Message))
	}
	return err
}

func (loopback) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("the gateway has no streams")
}

// codec is plainjson in the shape that grpc-gateway wants.
type codec struct{}

func (codec) ContentType(any) string { return "application/json" }

func (codec) Marshal(v any) ([]byte, error) { return plainjson.Marshal(v.(proto.Message)) }

func (codec) Unmarshal(data []byte, v any) error {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if strings.TrimSpace(string(data)) == "" {
		return nil
	}
	return plainjson.Unmarshal(data, v.(proto.Message))
}

func (c codec) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(v any) error {
		data, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		return c.Unmarshal(data, v)
	})
}

func (c codec) NewEncoder(w io.Writer) runtime.Encoder {
	return runtime.EncoderFunc(func(v any) error {
		data, err := c.Marshal(v)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}
