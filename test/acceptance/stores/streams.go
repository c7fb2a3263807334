package stores

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) run(args ...string) (string, error) {
	return cluster.Run(r.t.Context(), append(args, "--addr", r.router.GRPC, "--token", r.AdminToken)...)
}

// playIn is play, in a room of one stream.
func (r *rig) playIn(n logstream.Number) (ann *probe.Player) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		if ann = r.play(probe.MaxUnprotected(time.Hour)); logstream.Of(ann.RoomID()) != n {
			cluster.Must(r.admin().CloseRoom(probe.Context(r.t), ann.RoomID(), ""))(r.t)
			return fmt.Errorf("no new room has gone to %s", n.Name())
		}
		return nil
	})
	return ann
}

func (r *rig) awaitStreams(want string) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		var streams []struct {
			Name, State string
			Rooms       int
		}
		cluster.Check(r.t, json.Unmarshal([]byte(cluster.Must(r.run("streams", "--json"))(r.t)), &streams))
		if got := fmt.Sprint(streams); got != want {
			return fmt.Errorf("the streams are %s, want %s", got, want)
		}
		return nil
	})
}

func (suite) TestStreamsAreRaisedUnderPlayAndOneIsLost(t *testing.T) {
	r := start(t)
	old := r.playIn(1)
	stop := old.KeepCounting(20 * time.Millisecond)
	cluster.Must(r.run("streams", "raise", "3"))(t)
	sick, well := r.playIn(2), r.playIn(3)
	stop()
	if old.CheckLedger(); len(probe.Seen[client.Resumed](old)) > 0 {
		t.Errorf("the raise interrupted a room: %s", old.EventLog())
	}
	r.awaitStreams("[{ROOMD_ROOMS ok 1} {ROOMD_ROOMS_2 ok 1} {ROOMD_ROOMS_3 ok 1}]")
	if out := cluster.Must(r.run("rooms", "get", well.RoomID()))(t); !strings.Contains(out, "ROOMD_ROOMS_3") {
		t.Errorf("rooms get printed %q", out)
	}
	for count, words := range map[string]string{"2": "never lowered", "257": "give 1 to 256"} {
		if _, err := r.run("streams", "raise", count); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("a raise to %s gave %v", count, err)
		}
	}

	// A creation that is repeated finds its room, although that room's stream has gone.
	name, admin := probe.Declare(t, r.API), r.admin()
	create := func(i int) string {
		return cluster.Must(admin.Create(probe.Context(t), name, client.CreateOptions{RequestID: fmt.Sprint(i)}))(t).ID
	}
	made := []string{create(0), create(1), create(2)}
	for _, id := range made {
		cluster.Must(admin.CloseRoom(probe.Context(t), id, ""))(t)
	}
	cluster.Check(t, r.ConnectJetStream(t).DeleteStream(t.Context(), "ROOMD_ROOMS_2"))
	for i := range 6 {
		if id := create(i); i < len(made) && id != made[i] || i >= len(made) && logstream.Of(id) == 2 {
			t.Errorf("request %d gave the room %s; the first gave %q", i, id, made)
		} else if i >= len(made) {
			cluster.Must(admin.CloseRoom(probe.Context(t), id, ""))(t)
		}
	}
	r.router.AwaitLog(t, "stream=ROOMD_ROOMS_2", "it has no stream ROOMD_ROOMS_2")
	awaitMetric(t, r.router.HTTP, `roomd_router_store_problem{code="sick_stream",store="nats"} 1`)
	r.awaitStreams("[{ROOMD_ROOMS ok 1} {ROOMD_ROOMS_2 sick 1} {ROOMD_ROOMS_3 ok 1}]")
	awaitMetric(t, r.router.HTTP, `roomd_router_stream_up{stream="ROOMD_ROOMS_2"} 0`)
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 1`)

	// The sick room has free seats, and join-or-create sends nobody there.
	filter := client.RoomFilter{Type: cluster.Must(admin.Get(probe.Context(t), sick.RoomID()))(t).Type}
	bob := cluster.Must(probe.DialAs(t, r.Cluster, "bob").JoinOrCreate(probe.Context(t), filter, client.JoinOptions{}))(t)
	if logstream.Of(bob.RoomID()) == 2 {
		t.Errorf("join-or-create chose %s", bob.RoomID())
	}
	cluster.Must(admin.CloseRoom(probe.Context(t), bob.RoomID(), ""))(t)

	// A host starts, and the other streams' rooms move to it and back.
	spare := cluster.Must(r.AddHost(t.Context(), probe.Host(t)))(t)
	cluster.Must(r.Drain(t.Context(), r.host.Name, time.Hour))(t)
	for _, ann := range []*probe.Player{old, well} {
		ann.AwaitResume(client.CauseTransfer)
	}
	cluster.Check(t, r.Undrain(t.Context(), r.host.Name))
	r.AwaitHost(t, r.host.Name, roomdv1.HostState_HOST_STATE_READY, sick.RoomID())
	spare.Kill()
	for _, ann := range []*probe.Player{old, well} {
		ann.AwaitResume(client.CauseFailover)
		ann.CheckLedger()
	}

	epoch := well.View().Epoch
	out := cluster.Must(cluster.Run(t.Context(), "recover", "--etcd", r.Etcd.Addr(), "--nats", r.NATS.Addr(), "--accept-loss"))(t)
	if !strings.Contains(out, "0 updated") || !strings.Contains(out, "1 lost") {
		t.Errorf("recover printed %q", out)
	}
	sick.AwaitEnding(client.CloseUnreadable)
	r.awaitStreams("[{ROOMD_ROOMS ok 1} {ROOMD_ROOMS_2 ok 0} {ROOMD_ROOMS_3 ok 1}]")
	if well.CheckLedger(); well.View().Epoch != epoch {
		t.Errorf("recover interrupted a room of another stream: %s", well.EventLog())
	}
	if _, err := r.ConnectJetStream(t).Stream(t.Context(), "ROOMD_ROOMS_2"); err != nil {
		t.Errorf("the lost stream was not made anew: %v", err)
	}
}
