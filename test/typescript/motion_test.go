//go:build tools && linux

package typescript

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// The checks are in players.ts, which plays the game of docs/netcode.md over both transports.
func TestPagesPredictExactlyAndHitWhatTheyDrawBeforeAndAfterAFailover(t *testing.T) {
	r := newRig(t, 2)
	sdk := filepath.Join(cluster.Must(cluster.Root())(t), "sdk", "ts")
	// `go test` notes what a test opens, and would otherwise repeat a cached pass after the source changed.
	for _, source := range []string{"src", "src/motion", "test/ships"} {
		cluster.Must(os.ReadDir(filepath.Join(sdk, source)))(t)
	}
	r.deploy(filepath.Join(sdk, "test/ships/game.ts"))
	room := create(t, r.API, probe.Declare(t, r.API, probe.OfGame("ships"), probe.TickRate(20)))

	players := exec.CommandContext(t.Context(), "node", filepath.Join(sdk, "test/ships/players.ts"),
		"http://"+r.Routers[0].HTTP, room, cluster.Must(r.PlayerToken("ann"))(t), cluster.Must(r.PlayerToken("bob"))(t))
	var stderr strings.Builder
	players.Stderr = &stderr
	lines := bufio.NewScanner(cluster.Must(players.StdoutPipe())(t))
	cluster.Check(t, players.Start())
	if lines.Scan() {
		cluster.Must(r.HostOf(t.Context(), room))(t).Kill()
	}
	if err := players.Wait(); err != nil {
		t.Fatalf("the players ended with %v\n%s", err, &stderr)
	}
}
