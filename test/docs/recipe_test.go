package docs_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestTheRecipeIsTheWholeExampleInUnder100Lines(t *testing.T) {
	const name, folder = "docs/matchmaking.md", "examples/squads/"
	uncounted := []string{"README.md", "game.test.ts", "package.json", "package-lock.json", "tsconfig.json", "biome.json", "node_modules", "ledger.db"}
	entries, err := fs.ReadDir(checkout, strings.TrimSuffix(folder, "/"))
	if err != nil {
		t.Fatal(err)
	}
	recipe := parsePage(name, read(t, name))
	shown := slices.DeleteFunc(recipe.blocks, func(b block) bool { return b.language == "sh" })
	lines := 0
	for _, entry := range entries {
		if file := entry.Name(); !strings.HasPrefix(file, ".") && !slices.Contains(uncounted, file) {
			code, before := read(t, folder+file), len(shown)
			lines += strings.Count(code, "\n")
			if shown = slices.DeleteFunc(shown, func(b block) bool { return b.text == code }); len(shown) == before {
				t.Errorf("%s does not show all of %s", name, folder+file)
			}
			if strings.Contains(code, "biome-ignore") {
				t.Errorf("%s must be as the formatter leaves it", folder+file)
			}
		}
	}
	for _, b := range shown {
		t.Errorf("%s: this is no file of %s", b.where, folder)
	}
	if lines >= 100 || !strings.Contains(recipe.prose, fmt.Sprintf(" %d lines", lines)) {
		t.Errorf("the example has %d lines: it must have under 100, and %s must give the number", lines, name)
	}
}
