package docs_test

import (
	"strings"
	"testing"
)

func TestTheFirstPageShowsTheProjectThatInitWrites(t *testing.T) {
	const template = "internal/cli/scaffold/template/"
	game, shown := read(t, template+"game.ts"), blocksOf(t, "docs/start.md", "ts")
	if len(shown) != 2 {
		t.Fatalf("docs/start.md has %d blocks of TypeScript, want the game and a test", len(shown))
	}
	if shown[0].text != game {
		t.Errorf("%s differs from %sgame.ts", shown[0].where, template)
	}
	if !strings.Contains(read(t, template+"game.test.ts"), shown[1].text) {
		t.Errorf("%s is no part of %sgame.test.ts", shown[1].where, template)
	}
	if lines := strings.Count(game, "\n"); lines >= 60 {
		t.Errorf("the game has %d lines, and the README promises under 60", lines)
	}
}
