package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInitOverwritesNothingAndLeavesNoHalfProject(t *testing.T) {
	for taken, cause := range map[string]string{
		"game.ts":      "already has game.ts, so nothing was written",
		"node_modules": "write the project", // a file, which is met only after the rest is written
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, taken), []byte("mine"), 0o600); err != nil {
			t.Fatal(err)
		}
		expectFailure(t, cause, "init", dir)
		entries, _ := os.ReadDir(dir)
		if text, _ := os.ReadFile(filepath.Join(dir, taken)); len(entries) != 1 || string(text) != "mine" {
			t.Errorf("beside %s, which holds %q, init left %v", taken, text, entries)
		}
		expectFailure(t, "is a file", "init", filepath.Join(dir, taken))
	}
}

func TestInitSaysWhatToRunNext(t *testing.T) {
	t.Chdir(t.TempDir())
	if out := succeed(t, "init", "new/my game"); !strings.Contains(out, "my game") || !strings.Contains(out, " dev game.ts\n") {
		t.Errorf("init printed:\n%s", out)
	}
	if _, err := os.Stat("new/my game/node_modules/@roomd/game/dist/testing/index.js"); err != nil {
		t.Error(err)
	}
}
