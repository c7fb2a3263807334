package internal

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers is the rule for imports: a package may import its own row and the rows
// below it, never one above. A name covers the folders inside it. Tests are exempt.
var layers = [][]string{
	{"test", "bench", "examples", "tools"},
	{"cmd"},
	{"internal/cli"},
	{"sdk/host"},
	{"games"},
	{"sdk"},
	{"internal/router"},
	{"internal/host"},
	{"internal/external"},
	{"internal/cluster"},
	{"internal/process"},
	{"internal/presence", "internal/snapshot"},
	{"internal/rooms", "internal/drain", "internal/lockstep"},
	{"internal/game"},
	{"internal/codec", "internal/clusterpb"},
	{"internal/base"},
	{"proto"},
}

// libraries names the only packages that may import each store's code, outside test/.
var libraries = map[string][]string{
	"go.etcd.io":                     {"internal/presence", "internal/cli/embedded"},
	"go.etcd.io/etcd/server":         {"internal/cli/embedded"},
	"github.com/nats-io":             {"internal/snapshot", "internal/cli/embedded"},
	"github.com/nats-io/nats-server": {"internal/cli/embedded"},
}

// unlinked is what each of these must not link, even through another package.
var unlinked = map[string][]string{
	"cmd/router":                {"games", "sdk", "internal/cli"},
	"internal/external/sidecar": {"go.etcd.io", "github.com/nats-io"},
	"sdk/client":                {"go.etcd.io", "github.com/nats-io"},
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
}

func row(path string) int {
	return slices.IndexFunc(layers, func(folders []string) bool { return within(path, folders...) })
}

// list maps each package of the module to one of its lists in `go list`.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	// go test reuses a result until a folder that the test read changes, and cannot see what go list reads.
	err := filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() != ".." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command("go", "list", "-tags=tools", "-f", `{{if .GoFiles}}{{.ImportPath}} {{join .`+field+` " "}}{{end}}`, "./...")
	command.Dir = ".."
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), "github.com/roomd-dev/roomd/", "")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

func TestNoImportRunsUpward(t *testing.T) {
	for from, imports := range list(t, "Imports") {
		if row(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, to := range imports {
			if r := row(to); r >= 0 && r < row(from) {
				t.Errorf("%s imports %s, which is in a higher layer", from, to)
			}
			for library, users := range libraries {
				if within(to, library) && !within(from, users...) && !within(from, "test") {
					t.Errorf("%s imports %s, which is only for %s", from, to, strings.Join(users, " and "))
				}
			}
		}
	}
}

func TestProgramsLinkOnlyWhatTheyUse(t *testing.T) {
	packages := list(t, "Deps")
	for from, banned := range unlinked {
		if len(packages[from]) == 0 {
			t.Errorf("there is no package %s", from)
		}
		if i := slices.IndexFunc(packages[from], func(to string) bool { return within(to, banned...) }); i >= 0 {
			t.Errorf("%s links %s", from, packages[from][i])
		}
	}
}
