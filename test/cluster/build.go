// Package cluster runs roomd as real processes, for tests and benchmarks.
//
// Dev is a `roomd dev` as a user starts it. Cluster is stores in the calling
// process with routers and hosts that it starts one by one. Neither leaves a
// process behind, even if the caller is killed. New and NewDev tie them to a test.
package cluster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Root is the folder of the module that holds the working folder.
var Root = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	goMod := strings.TrimSpace(string(out))
	if err != nil || filepath.Base(goMod) != "go.mod" {
		return "", errors.New("find roomd's source: run this inside its checkout, with go on the PATH")
	}
	return filepath.Dir(goMod), nil
})

var builds sync.Map // package -> func() (string, error)

// Build builds a main package, such as "./cmd/router", named from the module's
// root, and returns the binary's path. Binaries are kept between runs, and
// linked again only when their source has changed.
func Build(pkg string) (string, error) {
	once, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		path, err := build(pkg)
		if err != nil {
			return "", fmt.Errorf("build %s: %w", pkg, err)
		}
		return path, nil
	}))
	return once.(func() (string, error))()
}

func build(pkg string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	dir := filepath.Join(cache, "roomd-test", fmt.Sprintf("%.8x", sha256.Sum256([]byte(root+"\x00"+pkg))))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if err := noteSources(root, pkg); err != nil {
		return "", err
	}

	path := filepath.Join(dir, filepath.Base(pkg))
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	// Build beside the binary and rename, since another test may be about to run it.
	// A link to the old one lets go see that there is nothing to do.
	next := filepath.Join(dir, ".next")
	_ = os.Remove(next)
	_ = os.Link(path, next)
	defer os.Remove(next)
	if _, err := goCommand(root, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", next, pkg); err != nil {
		return "", err
	}
	return path, os.Rename(next, path)
}

// noteSources lists the folders of a binary's source. `go test` notes what a
// test opens, and would otherwise repeat a cached pass after the binary changed.
func noteSources(root, pkg string) error {
	dirs, err := goCommand(root, "list", "-buildvcs=false", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", pkg)
	if err != nil {
		return err
	}
	for dir := range strings.Lines(dirs) {
		_, _ = os.ReadDir(strings.TrimSpace(dir))
	}
	_, err = os.Stat(filepath.Join(root, "go.mod"))
	return err
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return string(out), nil
}
