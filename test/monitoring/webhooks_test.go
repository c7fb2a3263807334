package monitoring_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/roomd-dev/roomd/internal/cluster/webhook/signed"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/test/cluster"
)

// plantWebhook records an endpoint whose cursor is from a lost event stream, and which refuses every event.
func plantWebhook(t *testing.T, c *cluster.Cluster) {
	t.Helper()
	refusing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refusing.Close)
	hook := &clusterpb.Webhook{Name: "shop", Url: refusing.URL, Secret: signed.NewSecret(), Cursor: "lost.1"}
	cluster.Must(presence.NewStore(c.ConnectEtcd(t)).Webhooks().Change(t.Context(), hook.GetName(), func(*clusterpb.Webhook) (*clusterpb.Webhook, error) { return hook, nil }))(t)
	awaitSeries(t, c.Routers[0], `roomd_cluster_webhook_last_loss_timestamp_seconds{webhook="shop"}`, above(0))
}
