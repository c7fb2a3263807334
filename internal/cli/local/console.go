package local

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

const (
	maxLineBytes = 64 << 10 // a longer line is broken
	maxHeldLines = 200      // the oldest are dropped
)

// console puts the lines of many children on one writer, which may be nil.
type console struct {
	mu     sync.Mutex
	to     io.Writer
	name   string                     // before the cluster's own lines
	format func(line string) []string // if set, rewrites the children's lines
}

func (c *console) logf(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		c.print(c.name, line)
	}
}

func (c *console) print(name, line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.to != nil {
		_, _ = fmt.Fprintf(c.to, "[%s] %s\n", name, line)
	}
}

func (c *console) relay(name string) *relay { return &relay{console: c, name: name} }

// relay is one child's output. It holds lines back until released, so that
// those of a child that fails to start appear once, in the error.
type relay struct {
	console *console
	name    string

	mu       sync.Mutex
	partial  []byte
	held     []string
	released bool
}

func (r *relay) Write(data []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for piece := range bytes.Lines(data) {
		r.partial = append(r.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(r.partial) >= maxLineBytes {
			r.endLine()
		}
	}
	return len(data), nil
}

func (r *relay) endLine() {
	line := strings.TrimRight(string(r.partial), "\r\n")
	r.partial = r.partial[:0]
	if r.console.format == nil {
		r.take(line)
		return
	}
	for _, line := range r.console.format(line) {
		r.take(line)
	}
}

func (r *relay) take(line string) {
	if r.released {
		r.console.print(r.name, line)
		return
	}
	if len(r.held) == maxHeldLines {
		r.held = slices.Delete(r.held, 0, 1)
	}
	r.held = append(r.held, line)
}

// release prints the lines held back, and later ones as they come.
func (r *relay) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.console.to == nil {
		return
	}
	for _, line := range r.held {
		r.console.print(r.name, line)
	}
	r.held, r.released = nil, true
}

// flush ends a last line that has no line break.
func (r *relay) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.partial) > 0 {
		r.endLine()
	}
}

// rest is the output of a child that has ended and was not printed, as the end of an error.
func (r *relay) rest() string {
	r.flush()
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.held) == 0 {
		return ""
	}
	return ":\n  " + strings.Join(r.held, "\n  ")
}
