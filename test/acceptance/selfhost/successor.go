package selfhost

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAServerIsNotToldOfItsPredecessorsDrain(t *testing.T) {
	t.Parallel()
	r := &rig{Cluster: cluster.New(t, cluster.Options{Hosts: 1}), t: t, kind: server}
	toEtcd := cluster.NewProxy(t, r.Etcd.Addr())
	cluster.Must(r.AddRouter(t.Context(), cluster.Spec{Flags: []string{"--etcd", toEtcd.Addr()}}))(t)
	r.admin = probe.Dial(t, r.AdminToken, r.Addrs()...)
	first, _ := r.play(probe.FinishOnDrain)
	r.drain("first", time.Hour)
	toEtcd.BlackHole() // so that the predecessor's record stays
	first.Kill()

	game, _, err := engine.Of(probe.Game(false)).Describe()
	cluster.Check(t, err)
	stream := cluster.Must(roomdv1.NewBindingServiceClient(r.Conn).Bind(auth.WithToken(probe.Context(t), r.token(time.Hour))))(t)
	cluster.Check(t, stream.Send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Attach{Attach: &roomdv1.Attach{
		ProtocolVersion: limits.ProtocolVersion, Name: "first", Incarnation: rand.Text(), MaxRooms: 1, Games: []*roomdv1.Game{game},
	}}}))
	for beats := 0; beats < 3; {
		frame := cluster.Must(stream.Recv())(t)
		if frame.GetDraining() != nil {
			t.Fatalf("the successor was told %v", frame)
		}
		if frame.GetHeartbeat() != nil {
			beats++
			cluster.Check(t, stream.Send(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}}))
		}
	}
}
