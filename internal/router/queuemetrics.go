package router

import (
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/presence"
)

// A queue is a room of the stock game in games/queue, which publishes its figures as properties.
const (
	queueType      = "roomd.queue"
	queueKeyPrefix = "queue/"
)

func queueDesc(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("roomd_cluster_queue_"+name, help, []string{"queue"}, nil)
}

var queueProblemDesc = queueDesc("problem", "1 while a queue cannot pair its tickets or make a match's room, and else 0.")

var queueFigures = []struct {
	property string
	perUnit  float64
	kind     prometheus.ValueType
	desc     *prometheus.Desc
}{
	{"tickets", 1, prometheus.GaugeValue, queueDesc("tickets", "Tickets that wait in a queue. A party has one.")},
	{"players", 1, prometheus.GaugeValue, queueDesc("players", "Players on those tickets.")},
	{"longest_wait_ms", 1000, prometheus.GaugeValue, queueDesc("longest_wait_seconds", "Age of the oldest ticket that waits.")},
	{"typical_wait_ms", 1000, prometheus.GaugeValue, queueDesc("typical_wait_seconds", "Median wait of the tickets that were matched last.")},
	{"matches_total", 1, prometheus.CounterValue, queueDesc("matches_total", "Matches that a queue has made.")},
	{"matched_total", 1, prometheus.CounterValue, queueDesc("matched_tickets_total", "Tickets that ended in a match.")},
	{"cancelled_total", 1, prometheus.CounterValue, queueDesc("cancelled_tickets_total", "Tickets that ended with none.")},
	{"waited_ms_total", 1000, prometheus.CounterValue, queueDesc("waited_seconds_total", "Time for which the matched tickets waited.")},
}

// queueCollector gives the figures of each queue, from its room's roster.
type queueCollector struct{ *Router }

func (queueCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- queueProblemDesc
	for _, figure := range queueFigures {
		descs <- figure.desc
	}
}

func (c queueCollector) Collect(out chan<- prometheus.Metric) {
	if !c.serving.Load() {
		return
	}
	queues, _ := c.cache.Rooms(isQueue)
	key := func(room *presence.Room) string { return room.Record.GetSpec().GetKey() }
	slices.SortFunc(queues, func(a, b *presence.Room) int { return strings.Compare(key(a), key(b)) })
	// A repeated series would fail the whole scrape.
	queues = slices.CompactFunc(queues, func(a, b *presence.Room) bool { return key(a) == key(b) })
	for _, room := range queues[:min(len(queues), limits.MeteredQueues)] {
		name, properties := strings.TrimPrefix(key(room), queueKeyPrefix), c.roster(room).GetProperties()
		for _, figure := range queueFigures {
			if n, err := strconv.ParseUint(properties[figure.property], 10, 64); err == nil {
				out <- prometheus.MustNewConstMetric(figure.desc, figure.kind, float64(n)/figure.perUnit, name)
			}
		}
		out <- prometheus.MustNewConstMetric(queueProblemDesc, prometheus.GaugeValue, float64(min(len(properties["roomd.problem"]), 1)), name)
	}
}

// isQueue leaves out what players and rooms create, so that neither can add a series.
func isQueue(room *presence.Room) bool {
	spec := room.Record.GetSpec()
	if spec.GetType().GetName() != queueType || room.Closed() || !strings.HasPrefix(spec.GetKey(), queueKeyPrefix) {
		return false
	}
	scope, _, _ := strings.Cut(spec.GetCreator(), "/")
	return scope == string(auth.Operator) || scope == string(auth.Backend)
}
