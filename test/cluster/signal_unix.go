//go:build unix

package cluster

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// Freeze sends SIGSTOP to a process.
func Freeze(pid int) error { return Signal(pid, syscall.SIGSTOP) }

// Thaw sends SIGCONT to a process.
func Thaw(pid int) error { return Signal(pid, syscall.SIGCONT) }

// Alive reports whether a process exists. On Linux, one that has ended and
// only waits to be collected does not count.
func Alive(pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')'):], []byte(") Z"))
	}
	return Signal(pid, syscall.Signal(0)) == nil
}
