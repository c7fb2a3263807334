//go:build unix

package binding

import (
	"syscall"

	"github.com/roomd-dev/roomd/internal/dev/proc"
)

// terminate signals the whole group, since the command may be a wrapper.
func terminate(server *proc.Process) { _ = syscall.Kill(-server.PID(), syscall.SIGTERM) }
