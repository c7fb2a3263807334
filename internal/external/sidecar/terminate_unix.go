//go:build unix

package sidecar

import (
	"syscall"

	"github.com/roomd-dev/roomd/internal/process/child"
)

// terminate signals the whole group, since the command may be a wrapper.
func terminate(server *child.Process) { _ = syscall.Kill(-server.PID(), syscall.SIGTERM) }
