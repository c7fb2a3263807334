package watch

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestASaveBetweenAScanAndItsReadIsReported(t *testing.T) {
	path, w := filepath.Join(t.TempDir(), "game.go"), New(Options{})
	save := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("old")
	w.Set([]string{path})
	scanned := w.options.scan(w.paths)
	save("the new text")
	w.known[path] = read(path, scanned[path])
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	if changed := w.Wait(ctx); len(changed) != 1 {
		t.Errorf("the changed files are %v", changed)
	}
}
