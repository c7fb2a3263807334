package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// npmPackage is the package @roomd/NAME.
type npmPackage struct{ name, folder string }

var npmPackages = []npmPackage{{"client", "sdk/ts"}, {"game", "sdk/game"}}

// packageFiles are what a package is built from, beside the folder src.
var packageFiles = []string{".npmrc", "LICENSE", "README.md", "package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"}

// pack packs the package under a release's version. It works in a
// copy, so that the checkout is not changed and what it has installed does not count.
func (p npmPackage) pack(version string) (name string, data []byte, err error) {
	for _, program := range []string{"node", "npm"} {
		if _, err := exec.LookPath(program); err != nil {
			return "", nil, fmt.Errorf("%s is not on PATH: install Node 22 or later, or leave the npm packages out with --no-client", program)
		}
	}
	dir, err := os.MkdirTemp("", "roomd-release-")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(dir)
	if err := p.copy(dir); err != nil {
		return "", nil, err
	}
	version = strings.TrimPrefix(version, "v")
	// The flags overrule settings of the caller's that would leave out the compiler, or not run it.
	for _, args := range [][]string{
		{"ci", "--include=dev", "--include=optional", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"},
		{"version", version, "--allow-same-version", "--no-git-tag-version"},
		{"pack", "--ignore-scripts=false", "--pack-destination=."},
	} {
		cmd := exec.Command("npm", args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", nil, fmt.Errorf("npm %s: %w\n%s", args[0], err, out)
		}
	}
	name = "roomd-" + p.name + "-" + version + ".tgz"
	data, err = os.ReadFile(filepath.Join(dir, name))
	return name, data, err
}

func (p npmPackage) copy(to string) error {
	for _, name := range packageFiles {
		data, err := os.ReadFile(filepath.Join(p.folder, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(to, name), data, 0o644); err != nil {
			return err
		}
	}
	return os.CopyFS(filepath.Join(to, "src"), os.DirFS(filepath.Join(p.folder, "src")))
}
