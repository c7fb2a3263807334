package router

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// These have series for each endpoint, of which there are at most limits.Webhooks.
var (
	webhookStateDesc = prometheus.NewDesc("roomd_cluster_webhook_state",
		"1 for the state that a webhook is in, and else 0.", []string{"webhook", "state"}, nil)
	webhookWaitDesc = prometheus.NewDesc("roomd_cluster_webhook_wait_seconds",
		"Age of the oldest event that a webhook has yet to accept.", []string{"webhook"}, nil)
	webhookLostDesc = prometheus.NewDesc("roomd_cluster_webhook_lost_events",
		"At most how many events have expired before a webhook accepted them.", []string{"webhook"}, nil)
	webhookLossDesc = prometheus.NewDesc("roomd_cluster_webhook_last_loss_timestamp_seconds",
		"When a webhook last lost events, to expiry or with the event stream, or 0.", []string{"webhook"}, nil)
)

// webhookCollector gives the gauges of each endpoint, from its cached record.
type webhookCollector struct{ *Router }

func (webhookCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- webhookStateDesc
	descs <- webhookWaitDesc
	descs <- webhookLostDesc
	descs <- webhookLossDesc
}

func (c webhookCollector) Collect(out chan<- prometheus.Metric) {
	if !c.serving.Load() {
		return
	}
	for name, hook := range c.cache.Webhooks() {
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{name}, labels...)...)
		}
		in := map[roomdv1.WebhookState]float64{webhook.State(hook): 1}
		for number := range roomdv1.WebhookState_name {
			if state := roomdv1.WebhookState(number); number != 0 {
				gauge(webhookStateDesc, in[state], words.Of(state))
			}
		}
		status, wait := hook.GetStatus(), time.Duration(0)
		if since := status.GetWaitingSince(); since != nil {
			wait = max(time.Since(since.AsTime()), 0)
		}
		gauge(webhookWaitDesc, wait.Seconds())
		gauge(webhookLostDesc, float64(status.GetLost()))
		gauge(webhookLossDesc, float64(status.GetLostAt().GetSeconds()))
	}
}
