package oncall

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cluster/recovery"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) recover(flags ...string) (string, error) {
	return cluster.Run(r.t.Context(), append([]string{"recover", "--etcd", r.Etcd.Addr(), "--nats", r.NATS.Addr()}, flags...)...)
}

func (r *rig) checkRecover(want map[string]recovery.Action, flags ...string) {
	r.t.Helper()
	report := decode[recovery.Report](r.t, cluster.Must(r.recover(append(flags, "--json")...))(r.t))
	for _, room := range report.Rooms {
		if room.Action != want[room.ID] || len(report.Rooms) != len(want) {
			r.t.Fatalf("got %+v, want %v", report, want)
		}
	}
	if len(report.Rooms) == 0 {
		r.t.Fatalf("got no rooms, want %v", want)
	}
}

// loseEtcd kills the router, and the host unless it survives, and gives etcd a copy's data or none.
func (r *rig) loseEtcd(hostSurvives bool, backup string) {
	r.t.Helper()
	r.Routers[0].Kill()
	if !hostSurvives {
		r.Host("host-1").Kill()
	}
	r.Etcd.Stop()
	cluster.Check(r.t, os.RemoveAll(r.etcdDir))
	if backup != "" {
		cluster.Check(r.t, os.Rename(backup, r.etcdDir))
	}
	cluster.Check(r.t, r.Etcd.Start())
}

func (r *rig) restart(hostSurvived bool) {
	r.t.Helper()
	r.addRouter("router-1")
	if !hostSurvived {
		r.addHost("host-new")
	}
}

func withAndWithoutHosts(t *testing.T, test func(r *rig, hostSurvives bool)) {
	t.Parallel()
	t.Run("the host survives", func(t *testing.T) { test(start(t), true) })
	t.Run("the host is lost", func(t *testing.T) { test(start(t), false) })
}

func (suite) TestMatchesGoOnAfterEtcdIsLost(t *testing.T) {
	withAndWithoutHosts(t, func(r *rig, hostSurvives bool) {
		t := r.t
		declared := probe.Type("duel", probe.CloseOnLoss)
		cluster.Check(t, r.Apply(t.Context(), declared))
		ended := r.room("create", "duel", "--key=lobby", "--property=region=eu").ID
		r.room("close", ended)
		create := []string{"create", "duel", "--key=lobby", "--request-id=once"}
		ann := r.seat(r.room(create...).ID)
		id, before := ann.RoomID(), ann.View().Epoch

		r.loseEtcd(hostSurvives, "")
		want := map[string]recovery.Action{id: recovery.Rebuilt, ended: recovery.Closed}
		r.checkRecover(want, "--dry-run")
		r.checkRecover(want)
		contains(t, cluster.Must(r.recover())(t), "0 rebuilt, 0 updated", "2 unchanged", "0 applied room types", "roomd types apply")
		r.restart(hostSurvives)

		if resumed := ann.AwaitMove(); resumed.Epoch <= before {
			t.Errorf("the room resumed with %+v, after epoch %d", resumed, before)
		}
		ann.CheckLedger()
		if got := r.room("get", ended); got.CloseReason != "requested" || got.Properties["region"] != "eu" {
			t.Errorf("the closed room is %+v", got)
		}
		cluster.Check(t, r.Apply(t.Context(), declared))
		if again := r.room(create...).ID; again != id {
			t.Errorf("the repeated request made room %s, not %s", again, id)
		}
		_, err := r.try("rooms", "create", "duel", "--key=lobby")
		contains(t, err, "already has the key")
	})
}

func (suite) TestMatchesGoOnAfterEtcdIsRestoredFromAnOlderCopy(t *testing.T) {
	withAndWithoutHosts(t, func(r *rig, hostSurvives bool) {
		t, name := r.t, probe.Declare(r.t, r.API, shortNotice)
		old := r.seat(r.room("create", name).ID)
		ended, swept := r.room("create", name, "--key=lobby").ID, r.room("create", name, "--key=attic").ID
		backup := filepath.Join(t.TempDir(), "etcd")
		r.Etcd.Stop()
		cluster.Check(t, os.CopyFS(backup, os.DirFS(r.etcdDir)))
		cluster.Check(t, r.Etcd.Start())

		// The copy knows none of this: two endings, a sweep, a new room with a freed key, and later epochs.
		for _, id := range []string{ended, swept} {
			cluster.Await(t, func() error { _, err := r.try("rooms", "close", id); return err })
		}
		logs := cluster.Must(snapshot.Connect(probe.Context(t), []string{r.NATS.Addr()}, secure.Access{}, 1))(t)
		defer logs.Close()
		cluster.Check(t, logs.Remove(t.Context(), swept))
		old.Trip(probe.Panic)
		before := old.AwaitMove().Epoch
		old.CheckLedger()
		young := r.seat(r.room("create", name, "--key=lobby").ID)

		r.loseEtcd(hostSurvives, backup)
		r.checkRecover(map[string]recovery.Action{
			old.RoomID(): recovery.Updated, young.RoomID(): recovery.Rebuilt, ended: recovery.Closed, swept: recovery.Removed,
		})
		r.restart(hostSurvives)

		if resumed := old.AwaitMove(); resumed.Epoch <= before {
			t.Errorf("the room resumed with %+v, after epoch %d", resumed, before)
		}
		young.AwaitMove()
		old.CheckLedger()
		young.CheckLedger()
		if got := r.room("get", ended); got.CloseReason != "requested" {
			t.Errorf("the closed room is %+v", got)
		}
		_, err := r.try("rooms", "get", swept)
		contains(t, err, "no room")
		_, err = r.try("rooms", "create", name, "--key=lobby")
		contains(t, err, "already has the key")
		r.room("create", name, "--key=attic")
	})
}

func (suite) TestRecoverRefusesWhileARouterRuns(t *testing.T) {
	r := start(t)
	ann := r.play()
	before := r.room("get", ann.RoomID()).Epoch
	_, err := r.recover()
	contains(t, err, "routers are running", "--force")
	if now := r.room("get", ann.RoomID()).Epoch; now != before {
		t.Errorf("the refusal moved the room from epoch %d to %d", before, now)
	}
	r.checkRecover(map[string]recovery.Action{ann.RoomID(): recovery.Updated}, "--force")
	ann.AwaitMove()
	ann.CheckLedger()
}

func (suite) TestRecoverStartsAStoppedDevClustersStores(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}})
	run := func(args ...string) string { return cluster.Must(d.Run(t.Context(), args...))(t) }
	id := decode[roomView](t, run("rooms", "create", "tally", "--json")).ID
	_, err := d.Run(t.Context(), "recover", "--force")
	contains(t, err, "is running: stop it first")
	cluster.Check(t, d.Stop())
	cluster.Check(t, os.RemoveAll(filepath.Join(d.Dir, "etcd")))

	contains(t, run("recover"), id+" tally rebuilt")
	cluster.Check(t, d.Restart(t.Context()))
	probe.Join(t, d, id, "ann").AwaitTicks(1)
}
