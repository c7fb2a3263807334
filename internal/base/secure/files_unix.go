//go:build linux || darwin

package secure

import (
	"errors"
	"os"
	"syscall"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

// shortOfFiles reports whether the process is down to the file descriptors that it
// reserves for links and stores, and its limit. A new file gets the lowest number that is free.
func shortOfFiles() (short bool, limit uint64) {
	var rlimit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &rlimit) != nil {
		return false, 0
	}
	limit = rlimit.Cur
	file, err := os.Open(os.DevNull)
	if err != nil {
		return errors.Is(err, syscall.EMFILE), limit
	}
	defer file.Close()
	return uint64(file.Fd()) >= limit-min(limits.SpareFiles, limit/4), limit
}
