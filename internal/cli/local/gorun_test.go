package local

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBuildArgsLeaveOutWhatIsForTheProgram(t *testing.T) {
	for args, want := range map[string]string{
		"./game --name x":                   "./game",
		"-race -tags a -ldflags=-s . x":     "-race -tags a -ldflags=-s .",
		"-exec sudo a.go b.go serve":        "a.go b.go",
		"--trimpath -C sub ./game other.go": "--trimpath -C sub ./game",
		"-tags":                             "-tags",
	} {
		if got := strings.Join(buildArgs(strings.Fields(args)), " "); got != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestGoSourcesFollowImportsAndEmbeddedFiles(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"game/go.mod":         "module game\ngo 1.24\nrequire rules v1.0.0\nreplace rules => ../rules\n",
		"game/main.go":        "package main\nimport (_ \"embed\"; _ \"rules\")\n//go:embed map.txt\nvar level string\nfunc main() { typo( }\n",
		"game/map.txt":        "",
		"game/unused/code.go": "package unused\n",
		"rules/go.mod":        "module rules\n",
		"rules/rules.go":      "package rules\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := goSources(t.Context(), debuggable([]string{"go", "run", "-C", filepath.Join(dir, "game"), "."}))
	for i, path := range got {
		got[i] = filepath.ToSlash(path[len(dir)+1:])
	}
	if want := []string{"game", "game/go.mod", "game/map.txt", "rules", "rules/go.mod"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
