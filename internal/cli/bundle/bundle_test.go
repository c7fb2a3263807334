package bundle

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// test/typescript runs bundles. These tests only make them.

const leastGame = `import { defineGame } from "@roomd/game";
export default defineGame({ name: "least", version: 1, hooks: () => ({}) });
`

// project writes files to a new folder, and returns it.
func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o700)
		}
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o600)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustBundle(t *testing.T, file string) Result {
	t.Helper()
	result, err := Game(file, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

var spread = map[string]string{
	"server/game.ts": `import { limit } from "../common/rules.ts";
import map from "./map.json" with { type: "json" };
import dice from "dice";
import { roll } from "./dice.wasm";
console.log(limit, map, dice, roll);
` + leastGame,
	"server/map.json":            `{"size": 3}`,
	"server/dice.wasm":           wasmHeader + "\x07\x08\x01\x04roll\x00\x00",
	"common/rules.ts":            "export const limit: number = await Promise.resolve(3);",
	"node_modules/dice/index.js": "module.exports = 6;",
}

func TestTheSameSourceGivesTheSameBytesInAnyFolder(t *testing.T) {
	want := mustBundle(t, filepath.Join(project(t, spread), "server", "game.ts")).Code
	other, link := project(t, spread), filepath.Join(t.TempDir(), "link")
	t.Chdir(filepath.Join(other, "common"))
	paths := []string{filepath.Join(other, "server", "game.ts"), "../server/game.ts"}
	if os.Symlink(filepath.Join(other, "server"), link) == nil {
		paths = append(paths, filepath.Join(link, "game.ts"))
	}
	for _, path := range paths {
		if !bytes.Equal(mustBundle(t, path).Code, want) {
			t.Errorf("%s gives other bytes", path)
		}
	}
}

func TestTheResultListsTheFilesThatItWasMadeFrom(t *testing.T) {
	dir := project(t, spread)
	var want []string
	for name := range spread {
		want = append(want, filepath.Join(dir, name))
	}
	got := mustBundle(t, filepath.Join(dir, "server", "game.ts")).Files
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheProjectsOwnCopyOfTheSDKIsNotUsed(t *testing.T) {
	dir := project(t, map[string]string{"game.ts": leastGame, "node_modules/@roomd/game/index.js": "this is not JavaScript"})
	if !bytes.Contains(mustBundle(t, filepath.Join(dir, "game.ts")).Code, []byte("function defineGame")) {
		t.Error("the bundle has no defineGame")
	}
}

func TestErrorsNameTheCauseAndItsPlace(t *testing.T) {
	for name, test := range map[string]struct {
		first string
		files map[string]string
		want  []string
	}{
		"a syntax error":     {"\nlet x = ;", nil, []string{`game.ts:2:9: Unexpected ";"`}},
		"one in an import":   {`import "./lib/a.ts";`, map[string]string{"lib/a.ts": "\n\n)"}, []string{filepath.FromSlash("lib/a.ts:3:1: ")}},
		"broken JSON":        {`import "./a.json";`, map[string]string{"a.json": "{,}"}, []string{"a.json:1:2: "}},
		"a missing package":  {`import "zod";`, nil, []string{`game.ts:1:8: Could not resolve "zod": install it with npm`}},
		"a missing export":   {`import { kinds } from "@roomd/game"; kinds();`, nil, []string{"game.ts:1:10: ", `"kinds"`}},
		"no game":            {"", map[string]string{"game.ts": "export const game = 1;"}, []string{"the file exports no game"}},
		"a native add-on":    {`import "fast";`, map[string]string{"node_modules/fast/index.js": `require("./fast.node")`, "node_modules/fast/fast.node": ""}, []string{"index.js:1:9: fast.node is a native add-on"}},
		"broken WebAssembly": {`import "./a.wasm";`, map[string]string{"a.wasm": "text"}, []string{"game.ts:1:8: read a.wasm: it is not a WebAssembly module"}},
		"WebAssembly that needs imports": {
			`import "./a.wasm";`, map[string]string{"a.wasm": wasmHeader + "\x02\x09\x01\x03env\x01f\x00\x00"}, []string{"a.wasm", `"env"`, `{ type: "bytes" }`},
		},
		"too much": {
			`import map from "./map.txt"; console.log(map);`, map[string]string{"map.txt": strings.Repeat("x", limits.Bundle)}, []string{"the bundle of game.ts", "limit"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"game.ts": test.first + "\n" + leastGame}
			maps.Copy(files, test.files)
			t.Chdir(project(t, files))
			_, err := Game("game.ts", Options{})
			for _, want := range test.want {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
		})
	}
}

func TestAMissingFileOrAFolderIsRefused(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{dir: "is a folder", filepath.Join(dir, "game.ts"): "read the game"} {
		if _, err := Game(path, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestAModuleThatIsNamedAtRunTimeIsWarnedOf(t *testing.T) {
	t.Chdir(project(t, map[string]string{"game.ts": "require(process.argv[9]);\nimport(process.argv[9]);\n" + leastGame}))
	got := mustBundle(t, "game.ts").Warnings
	if len(got) != 2 || !strings.HasPrefix(got[0], "game.ts:1:") || !strings.HasPrefix(got[1], "game.ts:2:") || !strings.Contains(got[0], "will not be bundled") {
		t.Errorf("the warnings are %q", got)
	}
}
