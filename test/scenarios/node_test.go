//go:build tools

package scenarios

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/bundle"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/host/node"
)

func TestTypeScript(t *testing.T) {
	builds := map[string]engine.Game{}
	for name := range goBuilds {
		builds[name] = typeScriptBuild(t, name)
	}
	runScenarios(t, builds)
}

// With its clock stopped, a process on a busy machine leaves no event to a later turn.
const entry = `import * as sdk from "@roomd/game";
import { buildsOn } from "./scripted.ts";
performance.now = () => 0;
export default buildsOn(sdk)[%q];
`

func typeScriptBuild(t *testing.T, name string) engine.Game {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	source, err := os.ReadFile("../../sdk/game/test/scripted.ts")
	check(err)
	check(os.WriteFile(filepath.Join(dir, "scripted.ts"), source, 0o600))
	check(os.WriteFile(filepath.Join(dir, "game.ts"), fmt.Appendf(nil, entry, name), 0o600))
	bundled, err := bundle.Game(filepath.Join(dir, "game.ts"), bundle.Options{})
	check(err)
	// Debugging lifts the time limit of a turn, which the largest scenarios could meet on a busy machine.
	runtime, err := node.Find(t.Context(), node.Options{HeapMiB: 512, Debugging: true})
	check(err)
	build, err := runtime.Load(t.Context(), bundled.Code, nil)
	check(err)
	t.Cleanup(build.Close)
	return build
}
