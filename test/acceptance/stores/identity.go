package stores

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const notOurs = "is not the one that this cluster wrote to"

// unmount restarts NATS on an empty folder, and returns what puts its data back.
func (r *rig) unmount() (mount func()) {
	away := filepath.Join(r.t.TempDir(), "away")
	r.NATS.Stop()
	cluster.Check(r.t, errors.Join(os.Rename(r.NATS.Dir(), away), r.NATS.Start()))
	return func() {
		r.NATS.Stop()
		cluster.Check(r.t, errors.Join(os.RemoveAll(r.NATS.Dir()), os.Rename(away, r.NATS.Dir()), r.NATS.Start()))
	}
}

func (suite) TestRoomsWaitThroughAnEmptyNATS(t *testing.T) {
	r := start(t)
	ann := r.play(probe.CloseOnLoss)
	mount := r.unmount()
	r.shows("nats", "wrong_store", notOurs)
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 0`)
	r.host.AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, notOurs)
	for _, stream := range []string{"ROOMD_ROOMS", "ROOMD_EVENTS"} {
		if _, err := r.ConnectJetStream(t).Stream(t.Context(), stream); !errors.Is(err, jetstream.ErrStreamNotFound) {
			t.Errorf("%s on the empty NATS gives %v", stream, err)
		}
	}
	mount()
	ann.CheckLedger()
	if moves := probe.Seen[client.Resumed](ann); len(moves) > 0 {
		t.Errorf("the room was interrupted: %+v", moves)
	}
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 1`)
}

func (suite) TestProcessesThatStartOnAnEmptyNATSWaitForTheRightOne(t *testing.T) {
	r := start(t)
	ann := r.play()
	r.router.Kill()
	r.host.Kill()
	mount := r.unmount()
	r.restart()
	r.shows("nats", "wrong_store", notOurs)
	r.host.AwaitLog(t, notOurs)
	probe.AwaitRecovering(t, r.admin(), ann.RoomID(), "")
	mount()
	ann.AwaitMove()
	ann.CheckLedger()
}

func (suite) TestAnOperatorGivesUpDataThatIsGone(t *testing.T) {
	r := start(t)
	ann := r.play()
	r.unmount()
	args := []string{"recover", "--etcd", r.Etcd.Addr(), "--nats", r.NATS.Addr()}
	if _, err := cluster.Run(t.Context(), append(args, "--force")...); err == nil || !strings.Contains(err.Error(), "--accept-loss") {
		t.Fatalf("recover gave %v", err)
	}
	r.shows("nats", "wrong_store", "--accept-loss")
	if out := cluster.Must(cluster.Run(t.Context(), append(args, "--accept-loss")...))(t); !strings.Contains(out, "1 lost") {
		t.Errorf("recover printed %q", out)
	}
	ann.AwaitEnding(client.CloseUnreadable)
	r.host.AwaitAnswer(t, "/readyz", http.StatusOK, "ok")
	awaitMetric(t, r.router.HTTP, `roomd_router_store_up{store="nats"} 1`)
	awaitMetric(t, r.router.HTTP, `roomd_cluster_hosts{kind="platform",state="ready"} 1`)
	r.play()
}

func (suite) TestARoomWhoseLogIsGoneResumesWhenItIsBack(t *testing.T) {
	r := start(t)
	ann := r.play()
	js, subject := r.ConnectJetStream(t), "roomd.room."+ann.RoomID()
	stream := cluster.Must(js.Stream(t.Context(), "ROOMD_ROOMS"))(t)
	saved := cluster.Must(stream.GetLastMsgForSubject(t.Context(), subject))(t)
	cluster.Check(t, stream.Purge(t.Context(), jetstream.WithPurgeSubject(subject)))
	probe.AwaitRecovering(t, r.admin(), ann.RoomID(), "its stored state is missing")
	awaitMetric(t, r.router.HTTP, `roomd_router_store_problem{code="state_missing",store="nats"} 1`)
	cluster.Must(js.Publish(t.Context(), subject, saved.Data))(t)
	ann.AwaitMove()
	ann.CheckLedger()
}

func (suite) TestNoPolicyClosesARoomWhoseLogIsGone(t *testing.T) {
	r := start(t)
	ann := r.play(probe.CloseOnLoss, probe.TickRate(0))
	stream := cluster.Must(r.ConnectJetStream(t).Stream(t.Context(), "ROOMD_ROOMS"))(t)
	r.host.Kill()
	cluster.Check(t, stream.Purge(t.Context()))
	probe.AwaitRecovering(t, r.admin(), ann.RoomID(), "its stored state is missing")
	cluster.Must(r.admin().CloseRoom(probe.Context(t), ann.RoomID(), ""))(t)
	ann.AwaitEnding(client.CloseRequested)
}

func (suite) TestADevClusterRefusesAnEmptyNATSFolder(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}})
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)
	cluster.Check(t, errors.Join(d.Stop(), os.RemoveAll(filepath.Join(d.Dir, "nats"))))
	if err := d.Restart(t.Context()); err == nil || !strings.Contains(d.Logs(), "is not the NATS folder that this cluster wrote to") {
		t.Fatalf("a start gave %v", err)
	}
	cluster.Must(d.Run(t.Context(), "recover", "--accept-loss"))(t)
	cluster.Check(t, d.Restart(t.Context()))
	cluster.Must(d.Run(t.Context(), "rooms", "create", "tally"))(t)
}
