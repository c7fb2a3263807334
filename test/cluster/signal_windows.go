package cluster

import (
	"errors"
	"os"
)

// Freeze is not possible on Windows.
func Freeze(int) error { return errors.ErrUnsupported }

// Thaw is not possible on Windows.
func Thaw(int) error { return errors.ErrUnsupported }

// Alive reports whether a process exists.
func Alive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Release() == nil
}
