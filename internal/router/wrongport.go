package router

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/router/gateway"
	"github.com/roomd-dev/roomd/internal/router/socket"
)

var errGRPCPort = apierr.New(apierr.WrongAddress, "this is a router's gRPC port: give its HTTP address (--http, by default port 7480)")

// grpcOnly is the gRPC port's handshake. It answers an HTTP/1 request, on which
// gRPC would close the connection with no error that a browser could read.
type grpcOnly struct {
	credentials.TransportCredentials
	// tls is nil for plain text. It is applied here because gRPC's own TLS hangs up on HTTP/1 too.
	tls *tls.Config
}

func newGRPCOnly(config *tls.Config) grpcOnly { return grpcOnly{insecure.NewCredentials(), config} }

func (g grpcOnly) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if g.tls != nil {
		conn = tls.Server(conn, g.tls)
	}
	const preface = "PRI " // how HTTP/2 begins
	first := make([]byte, len(preface))
	if _, err := io.ReadFull(conn, first); err != nil {
		return nil, nil, err
	}
	conn = replayed{conn, io.MultiReader(bytes.NewReader(first), conn)}
	if string(first) == preface {
		return g.TransportCredentials.ServerHandshake(conn)
	}
	// The PreAuthListener closes the connection in time, since it stays unauthenticated.
	server := &http.Server{Handler: http.HandlerFunc(refuseHTTP), MaxHeaderBytes: limits.Headers}
	server.SetKeepAlivesEnabled(false)
	_ = server.Serve(&oneConnListener{conn: conn}) // it returns at its second Accept
	return nil, nil, credentials.ErrConnDispatched
}

// refuseHTTP lets a page of any origin read the refusal, which holds no secret.
func refuseHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	switch {
	case req.Method == http.MethodOptions:
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
		w.WriteHeader(http.StatusNoContent)
	case req.Header.Get("Upgrade") == "":
		gateway.WriteError(w, errGRPCPort)
	default:
		if conn, err := socket.Accept(w, req); err == nil {
			conn.Close(errGRPCPort)
		}
	}
}

// replayed is a connection whose first bytes are read again.
type replayed struct {
	net.Conn
	reader io.Reader
}

func (c replayed) Read(p []byte) (int, error) { return c.reader.Read(p) }

// oneConnListener is a listener that has one connection to give.
type oneConnListener struct {
	conn  net.Conn
	given bool
}

func (l *oneConnListener) Accept() (net.Conn, error) {
	if l.given {
		return nil, net.ErrClosed
	}
	l.given = true
	return l.conn, nil
}

func (l *oneConnListener) Addr() net.Addr { return l.conn.LocalAddr() }
func (*oneConnListener) Close() error     { return nil }
