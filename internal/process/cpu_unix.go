//go:build unix

package process

import (
	"syscall"
	"time"
)

// timeOnCPU is this process's user and system time.
func timeOnCPU() (_ time.Duration, known bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
