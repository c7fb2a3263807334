//go:build tools && linux

package typescript

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// checkInterest has a player look from an entity that is then removed, so that only the host knows from where.
func checkInterest(t *testing.T, r rig) {
	game := newName()
	text := strings.Replace(string(cluster.Must(os.ReadFile("testdata/fleet.ts"))(t)), `"fleet"`, fmt.Sprintf("%q", game), 1)
	r.deploy(writeFile(t, "game.ts", text))
	ann := probe.Join(t, r, create(t, r.API, probe.Declare(t, r.API, probe.OfGame(game), probe.Notice(100*time.Millisecond))), "ann")
	ask[bool](t, ann, "sink", nil)

	// A ship that comes into view shows that the view is from after all that went before.
	check := func(launched string) {
		t.Helper()
		cluster.Check(t, send(t, ann, "launch", launched).Answer(probe.Context(t), nil))
		view := ann.AwaitView("the ship "+launched, func(v *client.View) bool { return probe.Get[map[string]any](v, launched) != nil })
		for id, want := range map[string]string{
			"ann": "map[ammo:7 owner:ann x:95.125 y:0]", "near": "map[owner: x:103.1 y:0]", "red": "map[label:first]",
			"buoy": "map[]", "far": "map[]", "blue": "map[]",
		} {
			if got := fmt.Sprint(probe.Get[map[string]any](view, id)); got != want {
				t.Fatalf("%s, %s is %s, want %s", launched, id, got, want)
			}
		}
	}
	check("at first")

	r.deploy(writeFile(t, "game.ts", strings.Replace(text, "first", "second", 1)))
	ann.AwaitResume(client.CauseTransfer)
	check("after a deploy")

	killed := ask[int](t, ann, "pid", nil)
	cluster.Check(t, cluster.Signal(killed, syscall.SIGKILL))
	cluster.AwaitGone(t, killed)
	check("after a crash")
}
