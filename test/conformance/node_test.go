//go:build tools

package conformance

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTypeScriptOverJSON(t *testing.T)   { conform(t, startNode(t, "json"), overHTTP...) }
func TestTypeScriptOverBinary(t *testing.T) { conform(t, startNode(t, "binary"), overHTTP...) }

// sdkFolder gives the TypeScript SDK's folder, with its packages installed.
func sdkFolder(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(cluster.Must(cluster.Root())(t), "sdk", "ts")
	// `go test` notes what a test opens, and would otherwise repeat a cached pass after the source changed.
	for _, source := range []string{".", "src", "src/backend", "src/binary", "src/react", "test"} {
		cluster.Must(os.ReadDir(filepath.Join(dir, source)))(t)
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		run(t, dir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	}
	return dir
}

// run runs a program to its end, and returns its standard output.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s\n%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

func startNode(t *testing.T, transport string) *processDriver {
	cmd := exec.Command("node", "test/driver.ts", transport)
	cmd.Dir = sdkFolder(t)
	return startDriver(t, cmd, false)
}
