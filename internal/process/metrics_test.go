package process

import (
	"bufio"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

type measuredService struct{ service }

func (measuredService) Metrics() []prometheus.Collector { return nil }

func TestMetricsShareTheHTTPPortOnlyWithThisMachine(t *testing.T) {
	const direct = "HTTP/1.1\r\nHost: 127.0.0.1:7480"
	local := Flags{HTTP: "127.0.0.1:7480"}
	for name, c := range map[string]struct {
		flags   Flags
		request string
		served  bool
	}{
		"on loopback":              {local, direct, true},
		"on localhost":             {Flags{HTTP: "localhost:7480"}, "HTTP/1.1\r\nHost: localhost:7480", true},
		"on every interface":       {Flags{HTTP: ":7480"}, direct, false},
		"on a network":             {Flags{HTTP: "192.0.2.1:7480"}, direct, false},
		"behind a declared proxy":  {Flags{HTTP: local.HTTP, TLSProxy: true}, direct, false},
		"with a certificate":       {Flags{HTTP: local.HTTP, public: new(secure.Folder)}, direct, false},
		"under a public name":      {local, "HTTP/1.1\r\nHost: play.example.com", false},
		"through a bare nginx":     {local, "HTTP/1.0\r\nHost: 127.0.0.1:7480", false},
		"with X-Forwarded-For":     {local, direct + "\r\nx-forwarded-for: 127.0.0.1", false},
		"with Forwarded":           {local, direct + "\r\nForwarded: for=192.0.2.1", false},
		"with X-Real-IP":           {local, direct + "\r\nX-Real-IP: 192.0.2.1", false},
		"with Via":                 {local, direct + "\r\nVia: 1.1 proxy", false},
		"with a port of their own": {Flags{HTTP: local.HTTP, Metrics: "127.0.0.1:0"}, direct, false},
	} {
		t.Run(name, func(t *testing.T) {
			scrape := func(routes *http.ServeMux) bool {
				req, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET /metrics " + c.request + "\r\n\r\n")))
				check(t, err)
				answer := httptest.NewRecorder()
				routes.ServeHTTP(answer, req)
				return strings.Contains(answer.Body.String(), "go_goroutines")
			}
			routes := http.NewServeMux()
			listener, metricsListener, err := c.flags.addMetrics(slog.New(slog.DiscardHandler), measuredService{}, routes)
			check(t, err)
			if got := scrape(routes); got != c.served {
				t.Errorf("served: %t, want %t", got, c.served)
			}
			if c.flags.Metrics != "" {
				defer listener.Close()
				if !scrape(metricsListener) {
					t.Error("--metrics serves none")
				}
			}
		})
	}
}
