package child

import (
	"os"
	"syscall"
)

// A group of its own keeps Ctrl-C from the child, so that the parent decides the order of stopping.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Grandchildren end when the leader's exit closes their lifeline.
func killGroup(leader *os.Process) { _ = leader.Kill() }
func lowerGroup(*os.Process)       {}
func thawGroup(*os.Process)        {}
func guard(int) (release func())   { return func() {} }
