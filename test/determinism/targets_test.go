//go:build tools

package determinism

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestEveryTargetGivesTheGoldenHashes(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("only linux/amd64 can run all the targets")
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	node := filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "go_js_wasm_exec")
	qemu := "qemu-execve-aarch64" // conda-forge's, which .ci/run pins
	if _, err := exec.LookPath(qemu); err != nil {
		qemu = "qemu-aarch64-static" // Debian's
	}
	for _, target := range []struct{ name, env, runner string }{
		{"amd64", "GOARCH=amd64 GOAMD64=v1", ""},
		{"amd64-v3", "GOARCH=amd64 GOAMD64=v3", ""},
		{"386", "GOARCH=386", ""},
		{"arm64", "GOARCH=arm64", qemu},
		{"js-wasm", "GOOS=js GOARCH=wasm", node},
	} {
		t.Run(target.name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", "-vet=off", "-exec="+target.runner, "golden_test.go")
			// Little of the environment is passed on: js/wasm has only 8 KiB for it.
			for _, variable := range os.Environ() {
				if strings.HasPrefix(variable, "GO") || strings.HasPrefix(variable, "XDG_") ||
					strings.HasPrefix(variable, "HOME=") || strings.HasPrefix(variable, "PATH=") {
					cmd.Env = append(cmd.Env, variable)
				}
			}
			cmd.Env = append(cmd.Env, strings.Fields("CGO_ENABLED=0 "+target.env)...)
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%s go test: %v\n%s", target.env, err, out)
			}
			for _, test := range []string{"TestGoldenDuel", "TestGoldenFixed"} {
				if !strings.Contains(string(out), "--- PASS: "+test) {
					t.Errorf("%s did not run:\n%s", test, out)
				}
			}
		})
	}
}
