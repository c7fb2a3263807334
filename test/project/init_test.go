//go:build tools

package project_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestANewProjectPassesItsChecksWithAndWithoutNpmInstall(t *testing.T) {
	p := newProject(t)
	passes := func(env ...string) {
		t.Helper()
		if out := p.run(env, "npm", "test"); !regexp.MustCompile(`(?m)^. pass 2$`).MatchString(out) {
			t.Fatalf("npm test printed:\n%s", out)
		}
	}
	passes("NODE_OPTIONS=--no-experimental-strip-types") // as Node 20 is
	p.run(nil, "npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
	passes()
	manual := string(cluster.Must(os.ReadFile("../../docs/clients.md"))(t))
	typed := regexp.MustCompile("```ts\n([^`]*\"./game.ts\"[^`]*)```").FindStringSubmatch(manual)
	if typed == nil {
		t.Fatal("docs/clients.md has no code that imports the game")
	}
	p.save("manual.ts", typed[1])
	p.saveBackend()
	p.run(nil, "npx", "--no", "--", "tsc")

	p.edit("client.ts", `command("dash")`, `command("dish")`)
	tsc := exec.CommandContext(t.Context(), "npx", "--no", "--", "tsc")
	tsc.Dir = p.dir
	if out, err := tsc.CombinedOutput(); err == nil || !strings.Contains(string(out), `"dish"`) {
		t.Errorf("tsc took a command that the game lacks: %v\n%s", err, out)
	}
}
