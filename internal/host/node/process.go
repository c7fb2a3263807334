package node

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/sweep"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/process/child"
)

// process is one Node child, and the instances in it.
type process struct {
	build   *Build
	alone   bool // it is for rooms that have crashed
	retired bool // it is being ended for lack of rooms; the build's lock guards this
	folder  folder
	child   *child.Process
	stderr  tail

	loaded      chan struct{} // closed at the hello
	description description
	wake        task.Signal   // there are requests to write
	pending     atomic.Int32  // requests that are yet to be answered
	replies     atomic.Uint32 // counts answers

	// Set before done is closed.
	done    chan struct{}
	cause   failure
	culprit uint32 // the slot that it was running, or 0

	mu        sync.Mutex
	requests  []byte
	instances map[uint32]*instance
	lastSlot  uint32
	killedFor error
}

var errUnneeded = errors.New("it is no longer needed")

// spawn starts a process, which takes requests at once and answers them when it has loaded.
func (b *Build) spawn(alone bool) (_ *process, err error) {
	p := &process{
		build: b, alone: alone, loaded: make(chan struct{}), done: make(chan struct{}),
		wake: task.NewSignal(), instances: map[uint32]*instance{},
	}
	if p.folder, err = newFolder(b.bundle); err != nil {
		return nil, fmt.Errorf("write the build to a temporary folder: %w", err)
	}
	stdin, requests, inErr := os.Pipe()
	replies, stdout, outErr := os.Pipe()
	defer stdin.Close()
	defer stdout.Close()
	if err = errors.Join(inErr, outErr); err == nil {
		p.child, err = child.Start(child.Spec{
			Command: b.runtime.command(p.folder.dir, p.blames(), b.debugging && b.runtime.InspectPort != 0),
			Dir:     filepath.Dir(p.folder.dir), Env: append([]string{}, b.runtime.Env...), Stdin: stdin, Stdout: stdout, Output: &p.stderr,
		})
	}
	if err != nil {
		p.folder.close()
		_, _ = requests.Close(), replies.Close()
		return nil, fmt.Errorf("start Node: %w", err)
	}
	if b.trial {
		p.child.Yield()
	}
	b.runtime.processes.Add(1)
	b.running.Go(func() { p.write(requests) })
	b.running.Go(func() { p.end(p.read(replies)) })
	b.running.Go(p.watch)
	return p, nil
}

// send queues a request. The queue is bounded, since an instance has one call at a time.
func (p *process) send(kind byte, slot uint32, payload proto.Message) (err error) {
	p.mu.Lock()
	p.requests, err = appendFrame(p.requests, kind, slot, payload)
	p.mu.Unlock()
	p.wake.Raise()
	return err
}

func (p *process) ping() {
	p.pending.Add(1)
	_ = p.send(requestPing, 0, nil) // nothing always encodes
}

// keptBuffer is the largest buffer of requests that is used again.
const keptBuffer = 1 << 20

func (p *process) write(to *os.File) {
	defer to.Close()
	var batch []byte
	for pipe := sweep.DirectPipe(to); ; {
		select {
		case <-p.wake:
		case <-p.done:
			return
		}
		// Rooms that tick together are all runnable now. Letting them go first makes their turns one write.
		runtime.Gosched()
		if cap(batch) > keptBuffer {
			batch = nil
		}
		p.mu.Lock()
		batch, p.requests = p.requests, batch[:0]
		p.mu.Unlock()
		if len(batch) > 0 {
			_, _ = pipe.Write(batch) // it fails only once the process has ended, which read finds out
		}
	}
}

// read hands out replies until the process ends, or must.
func (p *process) read(from *os.File) error {
	defer from.Close()
	for reader := bufio.NewReaderSize(sweep.DirectPipe(from), 64<<10); ; {
		f, err := readFrame(reader)
		switch {
		case errors.Is(err, errGarbled):
			return err
		case err != nil:
			return nil
		case f.kind == replyLog:
			p.build.print(p.folder, f.payload)
		case f.kind == replyOpened:
			p.folder.unlink()
		case f.kind == replyPong:
			p.replies.Add(1)
			p.pending.Add(-1)
		case f.slot != 0:
			p.deliver(f)
		case p.hasLoaded():
			return errGarbled
		case f.kind != replyHello:
			return p.failureOf(f.payload).err()
		default:
			if p.description, err = readHello(f.payload); err != nil {
				return err
			}
			close(p.loaded)
		}
	}
}

func (p *process) deliver(reply frame) {
	p.replies.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.instances[reply.slot]; i != nil {
		select {
		case i.reply <- reply:
		default: // an answer that nobody asked for
		}
	}
}

func (p *process) failureOf(payload []byte) (f failure) {
	if err := json.Unmarshal(payload, &f); err != nil {
		f.Cause = errGarbled.Error()
	}
	f.Stack = p.folder.tidy(f.Stack)
	return f
}

// blames reports whether a crash counts against the room that is running, so that the process
// marks each event and input. Under a debugger, no room gets a second try in a process of its own.
func (p *process) blames() bool { return p.alone || p.build.debugging }

func (p *process) hasLoaded() bool { return isClosed(p.loaded) }

func (p *process) ended() bool { return isClosed(p.done) }

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// kill ends the process, and waits for that. The first reason stands.
func (p *process) kill(why error) {
	p.mu.Lock()
	if p.killedFor == nil {
		p.killedFor = why
	}
	p.mu.Unlock()
	p.child.Kill()
}

func (p *process) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.instances)
}
