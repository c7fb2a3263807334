package monitoring_test

import (
	"fmt"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// plantBuilds records that a game's newest build was stopped. NATS has neither
// that nor the current one, so no host can run them, with Node or without.
func plantBuilds(t *testing.T, c *cluster.Cluster, name string) {
	t.Helper()
	const format = "\x01"
	game := &roomdv1.Game{Name: name}
	record := cluster.Must(proto.Marshal(&clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{
		{Id: "2222222222222222", Game: game, Withdrawn: true, Stopped: "it failed"},
		{Id: "1111111111111111", Game: game},
	}}))(t)
	cluster.Must(c.ConnectEtcd(t).Put(t.Context(), "/roomd/deployments/"+name, format+string(record)))(t)
	awaitSeries(t, c.Routers[0], fmt.Sprintf("roomd_cluster_build_stopped{game=%q}", name), is(1))
}
