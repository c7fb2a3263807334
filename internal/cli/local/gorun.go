package local

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// isGoRun reports whether a host command is `go run`.
func isGoRun(command []string) bool {
	return len(command) > 2 && strings.TrimSuffix(filepath.Base(command[0]), ".exe") == "go" && command[1] == "run"
}

// debuggable makes `go run` keep the symbols that a debugger needs, and leave the
// main package unoptimized. The command's own flags come later, and so win.
func debuggable(command []string) []string {
	if !isGoRun(command) {
		return command
	}
	return slices.Concat(command[:2], withFlags(command[2:], "-ldflags=-s=false -w=false", "-gcflags=-N -l -dwarf=true"))
}

// withFlags puts flags before a go command's own, though after -C, which must come first.
func withFlags(args []string, flags ...string) []string {
	at := 0
	if len(args) > 1 && args[0] == "-C" {
		at = 2
	} else if len(args) > 0 && strings.HasPrefix(args[0], "-C=") {
		at = 1
	}
	return slices.Concat(args[:at], flags, args[at:])
}

// goSwitches are the flags of `go run` that take no value.
var goSwitches = []string{"a", "n", "v", "x", "race", "msan", "asan", "cover", "work", "buildvcs", "linkshared", "modcacherw", "trimpath"}

// buildArgs cuts what follows `go run` down to what `go list` takes: the build's flags, and the package or its files.
func buildArgs(args []string) (kept []string) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		name, _, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
		n := 1
		if !joined && !slices.Contains(goSwitches, name) {
			n = min(2, len(args))
		}
		if name != "exec" {
			kept = append(kept, args[:n]...)
		}
		args = args[n:]
	}
	files := 0
	for files < len(args) && strings.HasSuffix(args[files], ".go") {
		files++
	}
	return append(kept, args[:min(max(files, 1), len(args))]...)
}

// goSources lists the folders, embedded files and go.mod files that `go run` builds from,
// less the standard library and downloaded modules. It works on code that does not compile.
func goSources(ctx context.Context, command []string) ([]string, error) {
	const format = `{{$m := .Module}}{{if and $m $m.Replace}}{{$m = $m.Replace}}{{end}}
{{if not (or .Standard (and $m $m.Version))}}
{{.Dir}}
{{if $m}}{{$m.GoMod}}{{end}}
{{range .EmbedFiles}}{{$.Dir}}/{{.}}
{{end}}{{end}}`
	args := withFlags(buildArgs(command[2:]), "-e", "-deps", "-f", format)
	out, err := exec.CommandContext(ctx, command[0], append([]string{"list"}, args...)...).Output()
	if err != nil {
		return nil, err
	}
	paths := strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	return slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

// isGoSource reports whether a file of this name may change a Go program.
func isGoSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") || slices.Contains([]string{"go.mod", "go.sum", "go.work"}, name)
}
