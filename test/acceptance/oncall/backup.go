package oncall

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cluster/backup"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) backend() *client.Client { return probe.Dial(r.t, r.AdminToken, r.Addrs()...) }

// events reads the next n events after a cursor.
func events(t *testing.T, c *client.Client, cursor string, n int) (got []client.BackendEvent, _ error) {
	for event, err := range c.Events(probe.Context(t), client.EventsOptions{Cursor: cursor}) {
		if err != nil {
			return got, err
		}
		if got = append(got, event); len(got) == n {
			break
		}
	}
	return got, nil
}

func (suite) TestARestoredRoomGoesBackInTimeAndSaysSo(t *testing.T) {
	old, file := start(t), filepath.Join(t.TempDir(), "nightly")
	ann := old.play(probe.CloseOnLoss, probe.DurabilitySeen)
	ann.Do(probe.Pay{})
	cluster.Must(events(t, old.backend(), "", 1))(t)
	contains(t, old.run("backup", file), "1 open room", "1 event", "1 applied type", "guests' identities are void")
	if mode := cluster.Must(os.Stat(file))(t).Mode(); runtime.GOOS != "windows" && mode != 0o600 {
		t.Errorf("the file's mode is %v", mode)
	}
	old.Routers[0].AwaitAnswer(t, "/metrics", 200, "roomd_cluster_last_backup_timestamp_seconds 1.")
	ann.Do(probe.Pay{})
	paid := cluster.Must(events(t, old.backend(), "", 2))(t)
	_, err := old.try("restore", file)
	contains(t, err, "only into an empty cluster")

	r := &rig{t: t, Cluster: cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})}
	_, err = r.try("restore", file, "--moved")
	contains(t, err, "rooms were playing (1)")
	contains(t, r.run("restore", file), "Restored 1 open room", "restored_after")
	id := ann.RoomID()
	probe.AwaitRoom(t, r.backend(), id, func(room client.Room) bool { return room.Phase == client.PhaseRunning })
	contains(t, r.run("rooms", "get", id, "--json"), `"actor":"ann"`)
	if was, is := old.room("get", id).Epoch, r.room("get", id).Epoch; is <= was {
		t.Errorf("the epoch went from %d to %d", was, is)
	}
	ann = probe.Join(t, r.Cluster, id, "ann")
	ann.AwaitHook("lost writes")
	ann.Do(probe.Pay{})
	r.run("rooms", "close", id)

	for _, event := range cluster.Must(events(t, r.backend(), paid[0].Cursor, 2))(t) {
		if event.RestoredAfter != 1 || event.RestoredBefore <= paid[1].Counter || event.Counter < event.RestoredBefore {
			t.Errorf("after the restore came %+v", event)
		}
	}
	if _, err = events(t, r.backend(), paid[1].Cursor, 1); !errors.Is(err, client.ErrCursorExpired) {
		t.Errorf("a cursor from after the backup gave %v", err)
	}
	contains(t, err, "undone", "no cursor")
	printing := r.begin("events", "--json")
	printing.await(`"restoredAfter":1,"restoredBefore":`)
	cluster.Check(t, printing.Process.Kill())
	_ = printing.Wait() // it was killed
}

func (suite) TestAStoppedFolderMovesToAnotherWithNothingLost(t *testing.T) {
	t.Parallel()
	ctx, dir := probe.Context(t), t.TempDir()
	file, moved := filepath.Join(dir, "move"), filepath.Join(dir, "new")
	old := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1", "--routers=1"}})
	id := decode[roomView](t, cluster.Must(old.Run(ctx, "rooms", "create", "tally", "--key", "lobby", "--json"))(t)).ID
	session := cluster.Must(probe.DialAs(t, old, "ann").Join(ctx, id, client.JoinOptions{}))(t)
	cluster.Check(t, cluster.Must(session.Command("add", map[string]int{"n": 41}))(t).Answer(ctx, nil))
	cluster.Check(t, old.Stop())
	contains(t, cluster.Must(old.Run(ctx, "backup", file, "--keys"))(t), "1 open room", "can make any token")

	whole, cut := cluster.Must(os.ReadFile(file))(t), filepath.Join(dir, "cut")
	cluster.Check(t, os.WriteFile(cut, whole[:len(whole)-1], 0o600))
	_, err := cluster.Run(ctx, "restore", cut, "--data-dir", moved)
	contains(t, err, "cut short")
	if _, err := os.Stat(moved); err == nil {
		t.Error("a restore that was refused made a folder")
	}
	key := filepath.Join(moved, "serve", "key")
	contains(t, cluster.Must(cluster.Run(ctx, "restore", file, "--moved", "--data-dir", moved))(t), "Restored 1 open room", key)
	_, err = old.Run(ctx, "backup", key)
	contains(t, err, "is not a backup")
	if _, err := auth.Verify(ctx, cluster.Must(auth.LoadKey(key))(t), nil, old.AdminToken); err != nil {
		t.Errorf("the restored key refuses an old token: %v", err)
	}

	if os.Geteuid() == 0 {
		nats := filepath.Join(moved, "nats")
		cluster.Check(t, os.Chown(nats, 54321, -1))
		for _, command := range []string{"backup", "restore"} {
			_, err = cluster.Run(ctx, command, file, "--data-dir", moved)
			contains(t, err, "sudo -u '#54321'")
		}
		cluster.Check(t, os.Chown(nats, 0, -1))
	}

	// On from that folder to a running cluster, as to Kubernetes.
	cluster.Must(cluster.Run(ctx, "backup", file, "--keys", "--data-dir", moved))(t)
	r := &rig{t: t, Cluster: cluster.New(t, cluster.Options{Routers: 1, Hosts: 1})}
	contains(t, r.run("restore", file, "--moved", "--key-file", filepath.Join(dir, "key")), filepath.Join(dir, "key"))
	ben := probe.Record(t, cluster.Must(probe.DialAs(t, r.Cluster, "ben").JoinKey(ctx, "lobby", client.JoinOptions{}))(t))
	ben.AwaitView("the old total", func(view *client.View) bool { return probe.Get[struct{ Value int }](view, "total").Value == 41 })
	r.run("rooms", "close", id)
	if ending := cluster.Must(events(t, r.backend(), "", 1))(t)[0]; ending.ID != id+"/1" || ending.RestoredBefore != 0 {
		t.Errorf("after a move the ending is %+v", ending)
	}
}

func (suite) TestNothingRunsInAHalfRestoredCluster(t *testing.T) {
	old, file := start(t), filepath.Join(t.TempDir(), "backup")
	ann := old.play()
	ann.Do(probe.Pay{})
	cluster.Must(events(t, old.backend(), "", 1))(t)
	old.run("backup", file)
	whole := string(cluster.Must(os.ReadFile(file))(t))

	r := &rig{t: t, Cluster: cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})}
	reads := []string{whole, whole + "more"} // the second fails once all of it is loaded
	_, err := r.stores().Restore(probe.Context(t), func() (file io.Reader, _ error) {
		file, reads = strings.NewReader(reads[0]), reads[1:]
		return file, nil
	}, false)
	if !errors.Is(err, backup.ErrBadFile) {
		t.Fatalf("got %v", err)
	}
	// Each of these retries for a while, which is time enough for a room to start.
	_, err = r.try("rooms", "create", "tally", "--timeout", "1s")
	contains(t, err, "run `roomd restore` again")
	_, err = r.try("events", "--timeout", "500ms")
	contains(t, err, "run `roomd restore` again")
	contains(t, fmt.Sprint(r.room("get", ann.RoomID())), "recovering", "restored from a backup")
	r.Routers[0].AwaitLog(t, "code=half_restored")
	r.Routers[0].AwaitAnswer(t, "/metrics", 200, `roomd_router_store_problem{code="half_restored",store="etcd"} 1`)

	r.run("restore", file)
	probe.Join(t, r.Cluster, ann.RoomID(), "ann").AwaitHook("lost writes")
	cluster.Must(events(t, r.backend(), "", 1))(t)
}

func (suite) TestABackupThatLacksSomethingIsWrittenAndFails(t *testing.T) {
	r, file := start(t), filepath.Join(t.TempDir(), "backup")
	r.run("backup", file)
	if link := file + "-link"; os.Symlink(file, link) == nil { // Windows may refuse
		r.run("backup", link)
		cluster.Must(os.Readlink(link))(t)
	}
	earlier := cluster.Must(os.ReadFile(file))(t)
	lost := &clusterpb.Deployment{Builds: []*clusterpb.DeployedBuild{{Id: "0123456789abcdef"}}}
	cluster.Check(t, r.stores().Records.PutDeployment(t.Context(), "maze", lost))
	r.begin("backup", file).end(1, "backup.partial was written, but lacks", "build 0123456789abcdef of maze")
	if !bytes.Equal(earlier, cluster.Must(os.ReadFile(file))(t)) {
		t.Error("it has replaced a complete backup")
	}
	contains(t, r.run("restore", file+".partial"), "The backup lacks build 0123456789abcdef")
}

func (r *rig) stores() backup.Stores {
	ctx := probe.Context(r.t)
	records := cluster.Must(presence.Connect(ctx, []string{r.Etcd.Addr()}, secure.Access{}))(r.t)
	r.t.Cleanup(records.Close)
	logs := cluster.Must(snapshot.Open(ctx, snapshot.Options{Addrs: []string{r.NATS.Addr()}, Registry: records}))(r.t)
	r.t.Cleanup(logs.Close)
	return backup.Stores{Records: records, Logs: logs}
}
