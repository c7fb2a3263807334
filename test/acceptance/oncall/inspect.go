package oncall

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestAStuckRoomCanBeReadAndReplayed(t *testing.T) {
	r := start(t)
	ann := r.play()
	id, text := ann.RoomID(), "東京 \x1b[2J"
	ann.Do(probe.Put{ID: "note", Text: text, Private: true, To: []room.Actor{"ann"}})
	ann.Do(probe.Timer{Name: "bell", After: time.Minute})
	ann.Do(probe.Pad{Bytes: 1000})
	r.Host("host-1").Kill()
	var stuck roomView
	cluster.Await(t, func() error {
		if stuck = r.room("get", id); stuck.Phase != "recovering" || stuck.Tick == nil || stuck.SnapshotAgeMs == nil {
			return fmt.Errorf("the room is %+v", stuck)
		}
		return nil
	})
	contains(t, r.run("rooms", "get", id), "detail no host", fmt.Sprint("tick ", *stuck.Tick), "snapshot age")

	contains(t, r.run("rooms", "inspect", id), "state version 1", "blob 1000 bytes", "seat ann", "timer bell in ",
		`nobody Text="`+probe.VaultText, `only ann Text="東京 \u001b[2J"`)
	contains(t, r.run("rooms", "inspect", id, "--json"), fmt.Sprintf(`"tick":%d,`, *stuck.Tick), `"blobBytes":1000`,
		`"Applied":1,`, `"audience":null`, `"audience":[]`, `"audience":["ann"]`)

	path := filepath.Join(t.TempDir(), "room.json")
	r.run("rooms", "export", id, "-o", path)
	_, err := r.try("rooms", "export", "nothing", "-o", path)
	contains(t, err, "nothing")
	if saved := string(cluster.Must(os.ReadFile(path))(t)); saved != r.run("rooms", "export", id) {
		t.Errorf("the file differs from standard output:\n%s", saved)
	}
	loaded := roomtest.Load(t, probe.Game(false), path)
	view := loaded.Player("ann").View()
	if got := roomtest.Get[probe.Item](view, "note").Text; got != text || view.Has(probe.VaultID) {
		t.Errorf("ann sees %q, and the note %q", view.IDs(), got)
	}
	if loaded.Tick() != *stuck.Tick+1 || len(loaded.Blob()) != 1000 {
		t.Errorf("the loaded room is at tick %d with a blob of %d bytes, want tick %d", loaded.Tick(), len(loaded.Blob()), *stuck.Tick+1)
	}
	loaded.Advance(time.Minute)
	contains(t, roomtest.Get[probe.HookLog](loaded.View(), probe.HooksID), "resumed", "timer bell")
}

func (suite) TestInspectSaysWhoSeesWhat(t *testing.T) {
	r := start(t)
	id := cluster.Must(probe.Dial(t, r.AdminToken, r.Addrs()...).Create(t.Context(), probe.Declare(t, r.API, probe.InWorld), client.CreateOptions{}))(t).ID
	probe.Join(t, r.Cluster, id, "ann")
	contains(t, r.run("rooms", "inspect", id), "seat ann, group team/ann, sees 100 around agent/ann",
		"team/ann agent only group team/ann in range", "far/ann agent everyone in range", `" (private) X=`)
	contains(t, r.run("rooms", "inspect", id, "--json"), `"looksFrom":"agent/ann"`, `"groups":["team/ann"],"inRange":true,"private":["Secret"]`)

	path := filepath.Join(t.TempDir(), "room.json")
	r.run("rooms", "export", id, "-o", path)
	if view := roomtest.Load(t, probe.WorldGame(), path).Player("ann").View(); !view.Has("team/ann") || view.Has("far/ann") {
		t.Errorf("in the loaded room, ann sees %q", view.IDs())
	}
}
