package failover

import (
	"net/http"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// The host keeps its lease throughout. Without early suspicion it would be drained, and the room's move would be a transfer.
func (suite) TestASilentHostLosesItsTickingRoomBeforeItsLease(t *testing.T) {
	r := start(t, cluster.Options{Routers: 1})
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	link := cluster.NewProxy(t, addr)
	old := r.addHost("host-1", "--link="+addr, "--advertise="+link.Addr())
	ann := r.play(probe.FailsOverEarly, probe.DurabilitySeen)
	r.addHost("host-2")

	link.BlackHole()
	ann.AwaitResume(client.CauseFailover)
	link.Heal()
	ann.CheckLedger()
	r.Routers[0].AwaitLog(t, "is alive, and gets longer", old.Name)
	r.Routers[0].AwaitAnswer(t, "/metrics", http.StatusOK, "roomd_router_false_alarms_total 1")
}
