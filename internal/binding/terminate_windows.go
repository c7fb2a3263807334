package binding

import "github.com/roomd-dev/roomd/internal/dev/proc"

// Windows has no SIGTERM.
func terminate(server *proc.Process) { server.Kill() }
