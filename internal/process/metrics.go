package process

import (
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// maxScrapes is how many scrapes run at once. More are refused.
const maxScrapes = 4

// metricsSource is a Service that has metrics.
type metricsSource interface {
	Metrics() []prometheus.Collector
}

// addMetrics serves a service's metrics among its routes, if only this machine
// can reach those. With --metrics, it returns another listener instead, and the
// routes to serve there.
func (f *Flags) addMetrics(log *slog.Logger, service Service, routes *http.ServeMux) (listener net.Listener, _ *http.ServeMux, err error) {
	source, ok := service.(metricsSource)
	if !ok {
		return nil, nil, nil
	}
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(source.Metrics()...)
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
	switch {
	case f.Metrics != "":
		if listener, err = Listen("--metrics", f.Metrics); err != nil {
			return nil, nil, err
		}
		routes = http.NewServeMux()
		routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "this port serves only GET /metrics", http.StatusNotFound)
		})
	case f.httpIsPublic():
		log.Info("serving no metrics, since other machines can reach --http: give them a private port with --metrics")
		metrics = http.HandlerFunc(noMetrics)
	default:
		metrics = unlessProxied(metrics)
	}
	routes.Handle("GET /metrics", metrics)
	return listener, routes, nil
}

// httpIsPublic reports whether other machines are meant to reach --http. A port
// on loopback has a certificate, or --tls-proxy, only if something leads them to it.
func (f *Flags) httpIsPublic() bool {
	host, _, _ := net.SplitHostPort(f.HTTP)
	return !secure.IsLoopback(host) || f.TLSProxy || f.public != nil
}

// unlessProxied refuses a request that shows any sign of a proxy, which the flags may not mention.
func unlessProxied(metrics http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// By default nginx adds no header and names loopback as the host, but uses HTTP/1.0.
		proxied := !isLoopback("http://"+r.Host) || !r.ProtoAtLeast(1, 1)
		for name := range r.Header {
			proxied = proxied || strings.HasPrefix(name, "X-Forwarded-") || name == "Forwarded" || name == "X-Real-Ip" || name == "Via"
		}
		if proxied {
			noMetrics(w, r)
		} else {
			metrics.ServeHTTP(w, r)
		}
	})
}

func noMetrics(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "metrics are not served to other machines on this port: see --metrics", http.StatusNotFound)
}
