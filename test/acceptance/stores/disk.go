package stores

import (
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestEtcdsAlarmIsShownAndLiftedOnceThereIsSpace(t *testing.T) {
	r := start(t)
	etcd := r.ConnectEtcd(t)
	ctx := probe.Context(t)
	// This is what etcd does at its quota, which its database is now well under.
	member := cluster.Must(etcd.Status(ctx, r.Etcd.Addr()))(t).Header.MemberId
	cluster.Must(pb.NewMaintenanceClient(etcd.ActiveConnection()).Alarm(ctx,
		&pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: member, Alarm: pb.AlarmType_NOSPACE}))(t)
	r.router.AwaitLog(t, "disk full", "store=etcd")
	r.router.AwaitLog(t, "a problem with etcd is over")
	r.play()
}
