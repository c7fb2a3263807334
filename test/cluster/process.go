package cluster

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/child"
)

// Timeout bounds each wait of this package. It allows for a very busy machine.
const Timeout = time.Minute

// maxLogBytes is how much of a process's newest output is kept, at least.
const maxLogBytes = 1 << 20

// Process is a router, a host or a `roomd dev`.
type Process struct {
	// Info holds its name, id and addresses.
	process.Info
	child *child.Process
	log   logBuffer
}

// StartProgram starts any command, with more variables. The caller kills it.
func StartProgram(name string, command, env []string) (*Process, error) {
	return startProcess(name, child.Spec{Command: command, Env: env})
}

func startProcess(name string, spec child.Spec) (*Process, error) {
	p := &Process{Info: process.Info{Name: name}}
	spec.Env, spec.Output = environment(spec.Env), &p.log
	var err error
	if p.child, err = child.Start(spec); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p.PID = p.child.PID()
	return p, nil
}

// environment is this process's with more added, and none of its ROOMD_ variables.
func environment(more []string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ROOMD_") }), more...)
}

// Kill is kill -9, and waits for the end.
func (p *Process) Kill() { p.child.Kill() }

// Freeze is SIGSTOP.
func (p *Process) Freeze() error { return Freeze(p.PID) }

// Thaw is SIGCONT.
func (p *Process) Thaw() error { return Thaw(p.PID) }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) error { return Signal(p.PID, signal) }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.child.Done() }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// Wait waits for the process to end. The error is nil for exit status 0.
func (p *Process) Wait() error {
	select {
	case <-p.Done():
		return p.child.Wait()
	case <-time.After(Timeout):
		return fmt.Errorf("%s still runs after %s", p.Name, Timeout)
	}
}

// Log is what the process has printed so far.
func (p *Process) Log() string { return p.log.String() }

// Answers returns nil if a GET of one of its paths gives this status, with these words in the body.
func (p *Process) Answers(ctx context.Context, path string, status int, words string) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.HTTP+path, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err == nil && (resp.StatusCode != status || !strings.Contains(string(body), words)) {
		err = fmt.Errorf("%s of %s is %d %q, want %d %q", path, p.Name, resp.StatusCode, body, status, words)
	}
	return err
}

// Signal sends a signal to a process by its id, such as one from dev.json.
func Signal(pid int, signal os.Signal) error {
	if pid <= 0 {
		return fmt.Errorf("signal process %d: not a process id", pid)
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	return process.Signal(signal)
}

// Eventually calls check until it returns nil. If ctx ends or Timeout runs
// out first, it returns the last error.
func Eventually(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	// A check is often a call, and many tests wait at once, so a long wait asks less often.
	for pause := 5 * time.Millisecond; ; pause = min(pause*5/4, 100*time.Millisecond) {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(pause):
		}
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.text = append(b.text, data...); len(b.text) > 2*maxLogBytes {
		b.text = slices.Delete(b.text, 0, len(b.text)-maxLogBytes)
	}
	return len(data), nil
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

func logs(processes []*Process) string {
	var all strings.Builder
	for _, p := range processes {
		fmt.Fprintf(&all, "--- %s (pid %d)\n%s", p.Name, p.PID, p.Log())
	}
	return all.String()
}
