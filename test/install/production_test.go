//go:build tools

package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/roomd-dev/roomd/test/browser"
	"github.com/roomd-dev/roomd/test/cluster"
)

// checkProduction takes a new game from an empty folder to players, and through what can then befall its machine.
func checkProduction(t *testing.T, binary string) {
	home, ca := t.TempDir(), startPebble(t, 90*24*time.Hour)
	run(t, home, nil, binary, "init", "coins")
	project := filepath.Join(home, "coins")
	d := cluster.NewDev(t, cluster.DevOptions{Serve: true, Binary: binary, WorkDir: project, Flags: append(ca.flags, "--guests", "game.ts")})
	t.Cleanup(func() { cluster.Check(t, d.Stop()) }) // after the browser has closed
	roomd := func(args ...string) string {
		return run(t, project, []string{"ROOMD_DATA_DIR=" + d.Dir}, binary, args...)
	}
	file := cluster.Must(d.File())(t)
	d.AwaitLog(t, "Play:", file.URL+"/")

	if types := roomd("types", "list"); strings.Contains(types, "cards") {
		t.Errorf("stock room types stand beside the studio's:\n%s", types)
	}

	tab := browser.OpenTLS(t, file.URL+"/", ca.chain(t, file.Routers[0].HTTP)[1])
	shows := func(text string) {
		t.Helper()
		tab.Wait(text, func() bool { return strings.Contains(tab.TextAcrossLoads(), text) })
	}
	shows(" is in room ")
	seat := tab.Text("#status")
	actor, room, _ := strings.Cut(seat, " is in room ")
	// steers shows that the tab's inputs reach the room, and that the room stores them.
	steers := func(key, dx string) {
		t.Helper()
		defer tab.Hold(key)()
		tab.Wait("the effect of "+key, func() bool {
			return strings.Contains(roomd("rooms", "inspect", room, "--json"), `"dx":`+dx)
		})
	}
	steers("ArrowRight", "1")
	if tab.Do(chromedp.Reload()); !strings.HasPrefix(actor, "guest-") {
		t.Errorf("the page says %q", seat)
	}
	shows(seat)

	// This build comes from elsewhere, so no later start may put game.ts back.
	source := string(cluster.Must(os.ReadFile(filepath.Join(project, "game.ts")))(t))
	next := filepath.Join(project, "next.ts")
	scoring := func(score string) string {
		return strings.Replace(source, "for (const [, other]", "p.score = "+score+";\nfor (const [, other]", 1)
	}
	cluster.Check(t, os.WriteFile(next, []byte(scoring("777")), 0o600))
	roomd("deploy", next)
	shows("you: 777")
	shows(room + ", after a transfer")
	current := func() string {
		var builds []struct{ Build, State string }
		cluster.Check(t, json.Unmarshal([]byte(roomd("builds", "--json")), &builds))
		return builds[slices.IndexFunc(builds, func(b struct{ Build, State string }) bool { return b.State == "current" })].Build
	}
	deployed := current()

	d.CutPower(t)
	cluster.Check(t, d.Restart(t.Context()))
	shows(room + ", after a failover")
	steers("ArrowLeft", "-1")
	if now := current(); now != deployed || strings.Contains(d.Log(), "for a certificate") {
		t.Errorf("the build was %s and is %s, after this start:\n%s", deployed, now, d.Log())
	}
	tab.Screenshot("after the power cut")

	backup := filepath.Join(home, "backup")
	roomd("backup", "--keys", backup)
	d.CutPower(t)
	cluster.Check(t, os.RemoveAll(d.Dir))
	d.Dir = filepath.Join(home, "restored")
	roomd("restore", backup)
	cluster.Check(t, d.Restart(t.Context()))
	steers("ArrowRight", "1")
	tab.Do(chromedp.Reload())
	shows(seat)
	if now := current(); now != deployed {
		t.Errorf("the build was %s, and after the restore is %s", deployed, now)
	}

	// A reload ships a changed game.ts, and a faulty one costs nothing.
	reload := func(text string, logged ...string) {
		cluster.Check(t, os.WriteFile(filepath.Join(project, "game.ts"), []byte(text), 0o600))
		cluster.Check(t, d.Signal(syscall.SIGHUP))
		d.AwaitLog(t, logged...)
	}
	reload(source+"}", "game.ts is not deployed, and the current build plays on")
	reload(scoring("888"), "deployed game.ts as build")
	shows("you: 888")
	for _, text := range tab.Errors() {
		if !strings.Contains(text, "WebSocket connection to 'wss://"+domain) {
			t.Errorf("console: %s", text)
		}
	}
}
