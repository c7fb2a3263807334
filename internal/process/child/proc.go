// Package child runs a child process that does not outlive its parent, however
// the parent ends.
//
// The child's standard input is a lifeline: a line asks it to stop, and the
// end of input tells it that the parent is gone. On Unix its whole process
// group is also killed then, which covers a child that is frozen or sits
// behind a wrapper such as `go run`. Windows has only the lifeline.
package child

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/process"
)

const (
	readyPoll = 5 * time.Millisecond
	// outputLinger bounds the wait for output that a process outside the group holds open.
	outputLinger = time.Second
)

// Spec describes a child.
type Spec struct {
	Command []string
	Dir     string    // the working folder; "" is the parent's
	Env     []string  // the whole environment
	Output  io.Writer // gets standard output and standard error, from one goroutine
	// Stdin and Stdout, if set, take the place of the lifeline and of that part of Output. The caller closes them.
	Stdin, Stdout *os.File
	// ReadyFile, for a router or host, is where it reports that it is ready. Environment
	// variables give it this path and turn on its lifeline.
	ReadyFile string
}

// Process is a child and everything that it starts.
type Process struct {
	cmd       *exec.Cmd
	readyFile string
	lifeline  io.WriteCloser
	done      chan struct{}
	err       error

	mu    sync.Mutex
	ended bool // once set, the group's id may be someone else's
}

// Start starts a child.
func Start(spec Spec) (*Process, error) {
	cmd := exec.Command(spec.Command[0], spec.Command[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = spec.Dir, spec.Env, attributes()
	if spec.ReadyFile != "" {
		if err := os.Remove(spec.ReadyFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		cmd.Env = append(cmd.Environ(), "ROOMD_READY_FILE="+spec.ReadyFile, "ROOMD_LIFELINE=true")
	}
	// With a pipe of its own, exec would not report the exit until every grandchild had closed it.
	output, childOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOutput.Close()
	cmd.Stdout, cmd.Stderr = childOutput, childOutput
	p := &Process{cmd: cmd, readyFile: spec.ReadyFile, done: make(chan struct{})}
	if spec.Stdin != nil {
		cmd.Stdin, cmd.Stdout = spec.Stdin, spec.Stdout
	} else if p.lifeline, err = cmd.StdinPipe(); err != nil {
		return nil, errors.Join(err, output.Close())
	}
	started := make(chan error)
	go p.run(started, output, spec.Output)
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Process) run(started chan<- error, output *os.File, to io.Writer) {
	// Linux sends the parent-death signal when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.done)
	defer output.Close()
	if err := p.cmd.Start(); err != nil {
		started <- err
		return
	}
	releaseGuard := guard(p.PID())
	started <- nil
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(to, output)
	}()

	p.err = p.cmd.Wait()
	p.mu.Lock()
	killGroup(p.cmd.Process)
	p.ended = true
	p.mu.Unlock()
	releaseGuard()
	select {
	case <-copied:
	case <-time.After(outputLinger):
	}
}

// Yield lets other processes go first when cores are short, where the system allows that. It cannot be undone.
func (p *Process) Yield() { p.ifRunning(lowerGroup) }

// PID is the id of the command itself, which may be a wrapper.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child has ended and its output is in.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the child to end. The error is nil for exit status 0.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Ready waits for a router or host to report.
func (p *Process) Ready(ctx context.Context) (process.Info, error) {
	poll := time.NewTicker(readyPoll)
	defer poll.Stop()
	for {
		var info process.Info
		if data, err := os.ReadFile(p.readyFile); err == nil {
			err = json.Unmarshal(data, &info)
			return info, err
		}
		select {
		case <-ctx.Done():
			return info, context.Cause(ctx)
		case <-p.done:
			return info, fmt.Errorf("it ended before it was ready (%s)", p.cmd.ProcessState)
		case <-poll.C:
		}
	}
}

// Stop asks a router or host to stop cleanly, thawing it if need be. If it
// takes longer than timeout it is killed, and Stop reports false.
func (p *Process) Stop(timeout time.Duration) bool {
	_, _ = io.WriteString(p.lifeline, "stop\n") // fails only if it has ended
	p.ifRunning(thawGroup)
	select {
	case <-p.done:
		return true
	case <-time.After(timeout):
		p.Kill()
		return false
	}
}

// Kill ends the child at once, and waits for that.
func (p *Process) Kill() {
	p.ifRunning(killGroup)
	<-p.done
}

func (p *Process) ifRunning(act func(leader *os.Process)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		act(p.cmd.Process)
	}
}
