//go:build tools

package install

import (
	"os"
	"path/filepath"
	"strings"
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
	roomd := func(args ...string) string {
		return run(t, project, []string{"ROOMD_DATA_DIR=" + d.Dir}, binary, args...)
	}
	file := cluster.Must(d.File())(t)
	d.AwaitLog(t, "Play:", file.URL+"/")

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
		tab.Wait("the effect of "+key, func() bool {
			defer tab.Hold(key)()
			time.Sleep(100 * time.Millisecond)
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
	cluster.Check(t, os.WriteFile(next, []byte(strings.Replace(source, "for (const [, other]", "p.score = Math.max(p.score, 777);\nfor (const [, other]", 1)), 0o600))
	roomd("deploy", next)
	shows("you: 777")
	shows(room + ", after a transfer")
	builds := roomd("builds", "--json")
	current := builds[:strings.Index(builds, `"game"`)]

	d.CutPower(t)
	cluster.Check(t, d.Restart(t.Context()))
	shows(room + ", after a failover")
	steers("ArrowLeft", "-1")
	if now := roomd("builds", "--json"); !strings.HasPrefix(now, current) || strings.Contains(d.Log(), "for a certificate") {
		t.Errorf("the builds were %s and are %s, after this start:\n%s", builds, now, d.Log())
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
	for _, text := range tab.Errors() {
		if !strings.Contains(text, "WebSocket connection to 'wss://"+domain) {
			t.Errorf("console: %s", text)
		}
	}
	cluster.Check(t, d.Stop())
}
