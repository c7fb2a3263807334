//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"
)

func killGroup(leader *os.Process)  { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
func lowerGroup(leader *os.Process) { _ = syscall.Setpriority(syscall.PRIO_PGRP, leader.Pid, 10) }
func thawGroup(leader *os.Process)  { _ = syscall.Kill(-leader.Pid, syscall.SIGCONT) }

// guard puts a shell in a process group, which kills the group when this
// process ends. A frozen grandchild cannot read its lifeline and gets no
// parent-death signal, so nothing else would end it. As a member, the shell
// also keeps the group's id from being reused.
//
// On a machine with no shell there is no guard, and the lifeline has to do.
func guard(group int) (release func()) {
	cmd := exec.Command("/bin/sh", "-c", `trap '' HUP INT TERM; read -r line; kill -s KILL 0`, "roomd-guard")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	lifeline, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	return func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	}
}
