// Package cluster runs roomd as real processes, for tests and benchmarks.
//
// Dev is a `roomd dev` as a user starts it. Cluster is stores in the calling
// process with routers and hosts that it starts one by one. Neither leaves a
// process behind, even if the caller is killed. New and NewDev tie them to a test.
package cluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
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

	path, stampFile := filepath.Join(dir, filepath.Base(pkg)), filepath.Join(dir, ".stamp")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	settings, err := goCommand(root, "env", "GOVERSION", "GOFLAGS", "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT", "GOWORK")
	if err != nil {
		return "", err
	}
	// Even with nothing to do, go build takes half a second.
	var last stamp
	if data, err := os.ReadFile(stampFile); err == nil && json.Unmarshal(data, &last) == nil {
		if _, err := os.Stat(path); err == nil && last.Sum == sumOf(root, settings, last.Folders) {
			return path, nil
		}
	}
	_ = os.Remove(stampFile)
	folders, err := sourceFolders(root, pkg)
	if err != nil {
		return "", err
	}
	data, err := json.Marshal(stamp{folders, sumOf(root, settings, folders)})
	if err != nil {
		return "", err
	}
	if err := link(root, pkg, path); err != nil {
		return "", err
	}
	return path, os.WriteFile(stampFile, data, 0o600)
}

// link builds beside the binary and renames, since another test may be about to run it.
func link(root, pkg, path string) error {
	next := filepath.Join(filepath.Dir(path), ".next")
	_ = os.Remove(next)
	_ = os.Link(path, next) // so that go build can reuse the old binary if it is up to date
	defer os.Remove(next)
	if _, err := goCommand(root, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", next, pkg); err != nil {
		return err
	}
	return os.Rename(next, path)
}

// stamp records what a binary was built from.
type stamp struct {
	Folders []string
	Sum     string
}

// sourceFolders lists the folders in this module that hold a binary's code and embedded files.
func sourceFolders(root, pkg string) (folders []string, err error) {
	const format = `{{if and .Module .Module.Main}}{{$dir := .Dir}}{{$dir}}/{{"\n"}}{{range .EmbedFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	paths, err := goCommand(root, "list", "-buildvcs=false", "-deps", "-f", format, pkg)
	for path := range strings.Lines(paths) {
		if path = strings.TrimSpace(path); filepath.IsAbs(path) { // go may also print what it downloads
			folders = append(folders, filepath.Dir(path))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(folders))), err
}

// sumOf changes with the settings, go.mod and any file in the folders. It must read the folders on every run:
// `go test` notes what a test opens, and would otherwise repeat a cached pass after the binary changed.
func sumOf(root, settings string, folders []string) string {
	sum := sha256.New()
	goMod, err := os.ReadFile(filepath.Join(root, "go.mod"))
	fmt.Fprintln(sum, settings, string(goMod), err)
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		fmt.Fprintln(sum, folder, err)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil {
				fmt.Fprintln(sum, info.Name(), info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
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
