package dev

import (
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
	return slices.Concat(command[:2], []string{"-ldflags=-s=false -w=false", "-gcflags=-N -l"}, command[2:])
}
