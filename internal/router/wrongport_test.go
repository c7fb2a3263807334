package router

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

func TestTheGRPCPortTellsAPageWhatItIs(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // only for its certificate
	defer certified.Close()
	for scheme, configs := range map[string]struct{ server, client *tls.Config }{
		"http": {},
		"https": {
			&tls.Config{Certificates: certified.TLS.Certificates, NextProtos: []string{"h2"}},
			certified.Client().Transport.(*http.Transport).TLSClientConfig,
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			server := grpc.NewServer(grpc.Creds(newGRPCOnly(configs.server)))
			grpc_health_v1.RegisterHealthServer(server, health.NewServer())
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()

			resp, err := certified.Client().Get(scheme + "://" + listener.Addr().String() + "/v1/rooms")
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if body, _ := io.ReadAll(resp.Body); !strings.Contains(string(body), `"wrong_address"`) || resp.Header.Get("Access-Control-Allow-Origin") != "*" {
				t.Errorf("got %s, with %v", body, resp.Header)
			}

			conn, err := grpc.NewClient(listener.Addr().String(), grpc.WithNoProxy(), grpc.WithTransportCredentials(secure.Transport(configs.client)))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if _, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}); err != nil {
				t.Error(err)
			}
		})
	}
}
