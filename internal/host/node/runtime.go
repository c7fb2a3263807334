// Package node runs TypeScript builds in Node child processes, as one more
// implementation of engine.Game.
//
// A process is disposable, since the host holds each room's state as of its last
// turn. When one hangs or dies, its rooms get engine.ErrLost and start again in
// another. The room that it was running is then given a process to itself, and only a
// second crash, there, counts as the room's failure.
//
// A process gets no key and no environment, and is kept from files, other programs
// and the network. That stops accidents, not a hostile author.
package node

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// Oldest is the oldest version of Node that runs builds.
const Oldest = "20.11"

// Options say how builds are run.
type Options struct {
	// Program is node by default.
	Program string
	// Env is the whole environment of a game.
	Env []string
	// HeapMiB limits each process's heap, and twice that all of its memory.
	HeapMiB int
	// Processes is how many share a build's rooms.
	Processes int
	// IdleLife, if set, ends those once the build has had no room for that long. The next room starts them again.
	IdleLife time.Duration
	// Debugging lifts the time limit of a turn, and runs each build in one process.
	// With an InspectPort, that process also lets a debugger attach.
	Debugging   bool
	InspectPort int
	// AllOutput logs what a game prints whatever the log's level.
	AllOutput bool
}

// Runtime is an installed Node. The methods Version and Stats also work on nil.
type Runtime struct {
	Options
	path         string
	version      string
	major, minor int

	processes, isolated, crashes atomic.Int64
}

// Find checks that a Node is installed, and new enough.
func Find(ctx context.Context, options Options) (*Runtime, error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	// A version manager's shim needs this process's environment, which a game does not get.
	program := cmp.Or(options.Program, "node")
	out, err := exec.CommandContext(ctx, program, "--print", `process.versions.node + " " + process.execPath`).Output()
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", program, err)
	}
	r := &Runtime{Options: options}
	r.version, r.path, _ = strings.Cut(strings.TrimSpace(string(out)), " ")
	if _, err := fmt.Sscanf(r.version, "%d.%d", &r.major, &r.minor); err != nil || r.path == "" {
		return nil, fmt.Errorf("%s is not Node: it printed %.80q for its version", program, out)
	}
	if !r.atLeast(20, 11) {
		return nil, fmt.Errorf("its Node is version %s: install Node %s or later", r.version, Oldest)
	}
	sweepFolders()
	return r, nil
}

// maxRSS is the most memory that a process may have, in bytes.
func (r *Runtime) maxRSS() int64 { return 2 * int64(r.HeapMiB) << 20 }

func (r *Runtime) atLeast(major, minor int) bool { return cmp.Or(r.major-major, r.minor-minor) >= 0 }

// Version is Node's, or "" for none.
func (r *Runtime) Version() string {
	if r == nil {
		return ""
	}
	return r.version
}

// Stats is what a runtime counts.
type Stats struct{ Processes, Isolated, Crashes int64 }

// Stats returns the processes and isolated rooms that there are now, and the crashes so far.
func (r *Runtime) Stats() Stats {
	if r == nil {
		return Stats{}
	}
	return Stats{r.processes.Load(), r.isolated.Load(), r.crashes.Load()}
}

// command runs the bundle in a folder.
func (r *Runtime) command(dir string, alone, inspect bool) []string {
	command := []string{
		r.path, "--enable-source-maps", "--disable-warning=ExperimentalWarning",
		"--max-old-space-size=" + strconv.Itoa(r.HeapMiB),
		// Turns make little garbage, and the default young generation would double the process's memory.
		"--max-semi-space-size=2",
		// After a large room's first report, V8 would take every later one for long-lived. And
		// helper threads cost more to wake than they save on so small a young generation.
		"--no-allocation-site-pretenuring", "--no-parallel-scavenge",
	}
	own := []string{filepath.Join(dir, bundleFile), "--max-rss=" + strconv.FormatInt(r.maxRSS(), 10)}
	if alone {
		own = append(own, "--alone")
	}
	if inspect {
		// The permission model would keep the inspector closed.
		return append(append(command, own...), "--inspect-port="+strconv.Itoa(r.InspectPort))
	}
	if r.atLeast(23, 5) || r.major == 22 && r.minor >= 13 {
		command = append(command, "--permission")
	} else {
		command = append(command, "--experimental-permission")
	}
	command = append(command, "--allow-fs-read="+filepath.Join(dir, "*"), "--allow-fs-write="+filepath.Join(dir, markFile))
	return append(command, own...)
}
