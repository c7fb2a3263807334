package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestDevTellsAGameFromAHostCommand(t *testing.T) {
	for line, want := range map[string]string{
		"dev":                            "|",
		"dev game.ts --hosts 1":          "game.ts|",
		"dev game.ts --":                 "game.ts|",
		"dev -- go run .":                "|go run .",
		"dev go run .":                   "|go run .",
		"dev -- ./host.js":               "|./host.js",
		"dev -- npm run host -- --fast":  "|npm run host -- --fast",
		"dev game.ts -- go run ./gogame": "game.ts|go run ./gogame",
	} {
		var commands root
		parsed, err := kong.Must(&commands).Parse(strings.Fields(line))
		if err == nil {
			commands.Dev.Game, commands.Dev.Command, err = sortArguments(commands.Dev.Game, commands.Dev.Command, parsed.Args)
		}
		if got := commands.Dev.Game + "|" + strings.Join(commands.Dev.Command, " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestDevRefusesAtOnceWhatNoSaveCouldFix(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "")
	expectFailure(t, "roomd init", "dev", "game.ts")
	if err := os.WriteFile("game.ts", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, "needs Node 20.11 or later", "dev", "game.ts")
	expectFailure(t, "is a folder", "dev", ".")
	expectFailure(t, "give one game", "dev", "game.ts", "client.ts")
	if _, err := os.Stat(".roomd"); err == nil {
		t.Error("a cluster was started")
	}
}

func TestAGamesLogsAreReadableAndHarmless(t *testing.T) {
	log := newGameLog(filepath.FromSlash("/my game"))
	for line, want := range map[string][]string{
		`{"level":"INFO","msg":"game output","build":"b","room":"r","at":"file:///my%20game/game.ts:12","text":"a\r\n\u001b[2Jb"}`: {
			"room r game.ts:12: a", `  \x1b[2Jb`,
		},
		`{"time":"t","level":"ERROR","msg":"it failed","room":"r","epoch":12345678,"error":"threw: Error: x","stack":"Error: x\n    at tick (game.ts:3:1)"}`: {
			"ERROR room r: it failed (epoch 12345678)", "  threw: Error: x", "      at tick (game.ts:3:1)",
		},
		"panic: \a": {`panic: \a`},
	} {
		if got := log.format(line); !slices.Equal(got, want) {
			t.Errorf("%s:\ngot  %q\nwant %q", line, got, want)
		}
	}
}
