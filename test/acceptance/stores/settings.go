package stores

import (
	"errors"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestARouterWithNoFlagsKeepsTheClustersSettings(t *testing.T) {
	r := start(t)
	r.shows("nats", "sync_unverified", "unverified")
	r.router.Kill()
	cluster.Must(r.AddRouter(t.Context(), cluster.Spec{
		Name: r.router.Name, Flags: []string{"--retention=1s", "--event-retention=720h", "--event-mib=4096"},
	}))(t).Kill()
	cluster.Must(r.AddRouter(t.Context(), cluster.Spec{Name: r.router.Name}))(t)

	events := cluster.Must(r.ConnectJetStream(t).Stream(t.Context(), "ROOMD_EVENTS"))(t).CachedInfo().Config
	if events.MaxAge != 720*time.Hour || events.MaxBytes != 4<<30 {
		t.Errorf("the cluster keeps %d bytes of events for %s", events.MaxBytes, events.MaxAge)
	}
	r.AwaitHost(t, r.host.Name, roomdv1.HostState_HOST_STATE_READY)
	id, admin := r.play().RoomID(), r.admin()
	cluster.Must(admin.CloseRoom(probe.Context(t), id, ""))(t)
	cluster.Await(t, func() error {
		if _, err := admin.Get(t.Context(), id); !errors.Is(err, client.ErrNotFound) {
			return errors.Join(err, errors.New("the closed room has outlived the cluster's retention"))
		}
		return nil
	})
}
