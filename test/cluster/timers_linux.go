package cluster

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// groupTimers lets the kernel end a sleep up to 1 ms late, and so end many at once.
// Go's runtime sleeps for microseconds around each event, which with dozens of
// processes takes about a quarter of the CPU.
//
// The setting belongs to a thread, and is inherited. The way to give it to
// all threads is to replace the process. If that fails, tests are only slower.
func groupTimers() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const slack = int(time.Millisecond)
	isSet := func() bool {
		current, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
		return err == nil && current >= slack
	}
	self, err := os.Executable()
	if err == nil && !isSet() && unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) == nil && isSet() {
		_ = unix.Exec(self, os.Args, os.Environ())
	}
}
