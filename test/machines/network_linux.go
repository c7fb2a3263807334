package machines

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/roomd-dev/roomd/test/cluster"
)

// Isolate runs this program again, with the same arguments, in a new network namespace, and exits as
// that run does. In that run it returns nil. Build what needs the network beforehand.
func Isolate() error {
	if isolated() {
		return nil
	}
	if _, err := cluster.Build("./cmd/roomd"); err != nil {
		return err
	}
	outer, err := os.Readlink(ownNamespace)
	if err != nil {
		return err
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Stdin, again.Stdout, again.Stderr = os.Stdin, os.Stdout, os.Stderr
	// No proxy can be reached from there.
	again.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY")
	}), outerVariable+"="+outer)
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	runtime.LockOSThread() // the parent-death signal comes when the thread ends
	defer runtime.UnlockOSThread()
	if err := again.Start(); err != nil {
		return fmt.Errorf("make a network namespace: %w: run as root, or allow user namespaces", err)
	}
	go func() { _ = again.Process.Signal(<-signals) }()
	if err := again.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	os.Exit(again.ProcessState.ExitCode())
	return nil
}

// newNamespace makes a network namespace, which lasts while the file is open or a process is in it.
func newNamespace() (file *os.File, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so the thread ends with this goroutine
		if err = syscall.Unshare(syscall.CLONE_NEWNET); err == nil {
			file, err = os.Open(ownNamespace)
		}
	}()
	<-done
	return file, err
}
