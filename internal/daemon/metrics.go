package daemon

import (
	"net"
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// maxScrapes is how many scrapes run at once. More are refused.
const maxScrapes = 4

// measured is a Service that has metrics.
type measured interface {
	Metrics() []prometheus.Collector
}

// addMetrics serves a service's metrics among its routes. With --metrics, it
// returns another listener instead, and the routes to serve there.
func (f *Flags) addMetrics(service Service, routes *http.ServeMux) (listener net.Listener, _ *http.ServeMux, err error) {
	source, ok := service.(measured)
	if !ok {
		return nil, nil, nil
	}
	if f.Metrics != "" {
		if listener, err = Listen("--metrics", f.Metrics); err != nil {
			return nil, nil, err
		}
		routes = http.NewServeMux()
		routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "this port serves only GET /metrics", http.StatusNotFound)
		})
	}
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(source.Metrics()...)
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes}))
	return listener, routes, nil
}
