package sidecar

import "github.com/roomd-dev/roomd/internal/process/child"

// Windows has no SIGTERM.
func terminate(server *child.Process) { server.Kill() }
