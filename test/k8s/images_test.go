//go:build tools

package k8s

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

// ignored applies the lines of a .dockerignore to a file. The last that matches it, or a folder above it, decides.
func ignored(lines []string, file string) (out bool) {
	parts := strings.Split(file, "/")
	for _, line := range lines {
		pattern, kept := strings.CutPrefix(strings.TrimSpace(line), "!")
		pattern, anyDepth := strings.CutPrefix(pattern, "**/")
		for end := range parts {
			for start := 0; start <= end && (start == 0 || anyDepth); start++ {
				if matches, _ := path.Match(pattern, path.Join(parts[start:end+1]...)); matches {
					out = !kept
				}
			}
		}
	}
	return out
}

func TestTheDockerContextHasEveryFileThatIsCompiledOrEmbedded(t *testing.T) {
	lines := strings.Split(string(cluster.Must(os.ReadFile(root+"/.dockerignore"))(t)), "\n")
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", format, "./cmd/...")
	list.Dir = cluster.Must(filepath.Abs(root))(t)
	var files []string
	for line := range strings.Lines(output(t, list)) {
		if file := strings.TrimPrefix(strings.TrimSpace(line), list.Dir+"/"); file != "" {
			files = append(files, file)
		}
	}
	if !slices.Contains(files, "sdk/game/src/index.ts") {
		t.Fatalf("the list lacks the embedded files: %q", files)
	}
	for _, file := range files {
		if ignored(lines, file) {
			t.Errorf(".dockerignore leaves out %s", file)
		}
	}
	for _, file := range []string{"secrets/key", "cmd/roomd/.roomd/key", "sdk/game/node_modules/zod/index.js"} {
		if !ignored(lines, file) {
			t.Errorf(".dockerignore lets in %s", file)
		}
	}
}

func TestAHostHasAFolderAndMemoryForNode(t *testing.T) {
	// The host's own, and then two builds in a rollout, a trial and an isolated room.
	const ownMiB, builds, loneProcesses = 2048, 2, 2
	eachOverlay(t, func(t *testing.T, m manifests) {
		host := &pod{container: named(t, m.workloads(), "host").container(), node: &node{t: t}}
		host.setVariables(m)
		writable := false
		for _, mount := range host.VolumeMounts {
			for _, volume := range named(t, m.workloads(), "host").Spec.Template.Spec.Volumes {
				writable = writable || mount.MountPath == host.env["TMPDIR"] && !mount.ReadOnly && mount.Name == volume.Name && volume.EmptyDir != nil
			}
		}
		if !writable {
			t.Errorf("TMPDIR is %q, which is no writable volume", host.env["TMPDIR"])
		}
		number := func(text string) int { return cluster.Must(strconv.Atoi(text))(t) }
		processes := builds*number(host.env["ROOMD_NODE_PROCESSES"]) + loneProcesses
		needs := ownMiB + processes*2*number(host.env["ROOMD_NODE_HEAP_MIB"])
		if has := number(strings.TrimSuffix(host.Resources.Limits["memory"], "Gi")) << 10; has < needs {
			t.Errorf("a host may use %d MiB, and may need %d", has, needs)
		}
	})
}

// withNode is the variable with which a program finds Node, if a Dockerfile's last stage has that on its PATH.
func withNode(t *testing.T, dockerfile string) []string {
	text := string(cluster.Must(os.ReadFile(filepath.Join(root, dockerfile)))(t))
	last := text[strings.LastIndex(text, "\nFROM "):]
	if !strings.HasPrefix(last, "\nFROM gcr.io/distroless/nodejs") || !strings.Contains(lineWith(t, dockerfile, "ENV PATH="), ":/nodejs/bin") {
		return nil
	}
	return []string{"PATH=" + filepath.Dir(tool(t, "node"))}
}
