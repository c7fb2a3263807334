// Package devfile reads and writes dev.json, through which other programs find
// a running `roomd dev` or `roomd serve`.
//
// A reader sees a whole file or none. A cluster that was killed leaves its
// file behind, so the file does not prove that the cluster runs.
package devfile

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// DefaultDir is the data folder when none is given.
const DefaultDir = ".roomd"

// ErrNoCluster is the cause when a folder has no dev.json.
var ErrNoCluster = errors.New("no cluster is running")

// File describes a cluster. It lists only the processes that are up.
type File struct {
	Routers    []Router `json:"routers"`
	Hosts      []Host   `json:"hosts"`
	AdminToken string   `json:"adminToken"`
	Etcd       []string `json:"etcd"`
	NATS       []string `json:"nats"`
	KeyFile    string   `json:"keyFile"`
	// Debugging tells a host that is started by hand that the cluster runs with --inspect.
	Debugging bool `json:"debugging,omitempty"`
	// Production is set by `roomd serve`, as is URL, at which players reach it.
	Production bool   `json:"production,omitempty"`
	URL        string `json:"url,omitempty"`
	// CertFile holds the routers' certificate, if they have TLS.
	CertFile string `json:"certFile,omitempty"`
}

// TLS is what to call the routers with, or nil for plain text.
func (f File) TLS() *tls.Config {
	if f.CertFile == "" {
		return nil
	}
	return secure.Pinned(f.CertFile)
}

// Addrs lists the routers' gRPC addresses.
func (f File) Addrs() (addrs []string) {
	for _, router := range f.Routers {
		addrs = append(addrs, router.GRPC)
	}
	return addrs
}

// Host finds a host that is up.
func (f File) Host(name string) (Host, bool) {
	for _, host := range f.Hosts {
		// To kill 0 or less would reach a whole group of processes.
		if host.Name == name && host.PID > 0 {
			return host, true
		}
	}
	return Host{}, false
}

// Router is a router process.
type Router struct {
	GRPC string `json:"grpc"`
	HTTP string `json:"http"`
	PID  int    `json:"pid"`
}

// GameVariable tells a cluster's routers the file of its TypeScript game, whose page they serve.
const GameVariable = "ROOMD_GAME_FILE"

// Host is a host process.
type Host struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	// Inspect is the address of its Node inspector, if it has one.
	Inspect string `json:"inspect,omitempty"`
}

// Kill ends the host's process at once, as a crash would.
func (h Host) Kill() error {
	process, err := os.FindProcess(h.PID)
	if err != nil {
		return err
	}
	return errors.Join(process.Kill(), process.Release())
}

// Path is where a data folder keeps its dev.json.
func Path(dir string) string { return filepath.Join(dir, "dev.json") }

// Read reads a data folder's dev.json.
func Read(dir string) (File, error) {
	data, err := os.ReadFile(Path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("%w in %s: start one with `roomd dev%s` or `roomd serve%[3]s`", ErrNoCluster, dir, DirFlag(dir))
	}
	if err != nil {
		return File{}, fmt.Errorf("find the cluster: %w", err)
	}
	var file File
	if err := json.Unmarshal(data, &file); err != nil {
		return File{}, fmt.Errorf("read %s: %w: restart the cluster to write it again", Path(dir), err)
	}
	return file, nil
}

// Write replaces a data folder's dev.json.
func Write(dir string, file File) error { return WriteJSON(Path(dir), file) }

// WriteJSON replaces a file in one step. Only its owner can read it.
func WriteJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		err = secure.WriteFile(path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

// DirFlag is what a printed command needs in order to reach dir: nothing for
// the default, or else a space and the flag, quoted for the shell.
func DirFlag(dir string) string {
	if filepath.Clean(dir) == DefaultDir {
		return ""
	}
	return " --data-dir " + Quote(dir)
}

// Quote makes a path one word of a command that a person will paste into a shell.
func Quote(path string) string {
	special := func(r rune) bool {
		alphanumeric := r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
		return !alphanumeric && r != filepath.Separator && !strings.ContainsRune("/._-:", r)
	}
	switch {
	case !strings.ContainsFunc(path, special):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	default:
		return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
}
