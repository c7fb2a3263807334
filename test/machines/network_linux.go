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
	again.SysProcAttr = ownNetwork()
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

// ownNetwork starts a process in a new network namespace.
func ownNetwork() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	return attr
}

// Available says why this computer cannot run the machines, or is nil.
func Available() error {
	try := exec.Command("nsenter", "--net=/proc/self/ns/net", "--", "ip", "-batch", "-")
	try.Stdin = strings.NewReader("link add switch type bridge\nlink add port type veth peer name eth0\n")
	try.SysProcAttr = ownNetwork()
	if out, err := try.CombinedOutput(); err != nil {
		return fmt.Errorf("make a bridge in a network namespace, which needs ip, nsenter, and root or user namespaces: %w: %s", err, out)
	}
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
