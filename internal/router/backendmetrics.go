package router

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/cluster/backend"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var backendStateDesc = prometheus.NewDesc("roomd_cluster_backend_state",
	"1 for the state that a backend is in, and else 0.", []string{"backend", "state"}, nil)

// callMetrics have series for each backend, of which there are at most limits.Backends.
type callMetrics struct {
	tries   *prometheus.CounterVec
	seconds *prometheus.HistogramVec
	unknown prometheus.Counter // has no label, since a game can give any name

	mu    sync.Mutex
	named map[string]bool // the backends that have series
}

func newCallMetrics() *callMetrics {
	return &callMetrics{
		tries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "roomd_router_backend_calls_total", Help: "Tries of rooms' calls to a backend.",
		}, []string{"backend", "outcome"}),
		seconds: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "roomd_router_backend_call_seconds", Help: "Time that a try of a call took, if it was sent.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}, []string{"backend"}),
		unknown: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "roomd_router_unknown_backend_calls_total", Help: "Rooms' calls to names that no backend has.",
		}),
		named: map[string]bool{},
	}
}

func (m *callMetrics) tried(name string, outcome backend.Outcome, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.named[name] = true
	m.tries.WithLabelValues(name, string(outcome)).Inc()
	if outcome != backend.Busy && outcome != backend.Paused {
		m.seconds.WithLabelValues(name).Observe(took.Seconds())
	}
}

// follow begins each backend's series at 0, and drops those of backends that are gone.
func (m *callMetrics) follow(backends map[string]*clusterpb.Webhook) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name := range m.named {
		if backends[name] == nil {
			m.tries.DeletePartialMatch(prometheus.Labels{"backend": name})
			m.seconds.DeleteLabelValues(name)
			delete(m.named, name)
		}
	}
	for name := range backends {
		m.named[name] = true
		m.seconds.WithLabelValues(name)
		for _, outcome := range backend.Outcomes {
			m.tries.WithLabelValues(name, string(outcome))
		}
	}
}

// backendCollector gives the metrics of the backends that exist.
type backendCollector struct{ *Router }

func (c backendCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- backendStateDesc
	c.metrics.calls.tries.Describe(descs)
	c.metrics.calls.seconds.Describe(descs)
	c.metrics.calls.unknown.Describe(descs)
}

func (c backendCollector) Collect(out chan<- prometheus.Metric) {
	if !c.serving.Load() {
		return
	}
	backends := c.cache.Backends()
	c.metrics.calls.follow(backends)
	c.metrics.calls.tries.Collect(out)
	c.metrics.calls.seconds.Collect(out)
	c.metrics.calls.unknown.Collect(out)
	for name, record := range backends {
		in := map[roomdv1.BackendState]float64{backend.State(record): 1}
		for number := range roomdv1.BackendState_name {
			if state := roomdv1.BackendState(number); number != 0 {
				out <- prometheus.MustNewConstMetric(backendStateDesc, prometheus.GaugeValue, in[state], name, words.Of(state))
			}
		}
	}
}
