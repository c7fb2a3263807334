package embedded

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// leastFree is the free disk below which etcd takes no writes. It covers the next
// file of its WAL, a snapshot, and what its database may grow between two checks.
const leastFree = 32 << 20

// needFree fails if the disk that holds dir, or would hold it, is known to have fewer bytes free.
func needFree(dir string, bytes int64) error {
	free, known := freeBytes(dir)
	if parent := filepath.Dir(dir); !known && parent != dir && !exists(dir) {
		return needFree(parent, bytes)
	}
	if known && free < bytes {
		return fmt.Errorf("the disk of %s has %d MiB free, and needs %d", dir, free>>20, (bytes+1<<20-1)>>20)
	}
	return nil
}

// AwaitSpace returns once the disk of dir has space for the stores to start, or when ctx ends.
func AwaitSpace(ctx context.Context, dir string, logf func(format string, args ...any)) error {
	const needed = leastFree + walSegment
	err := needFree(dir, needed)
	if err != nil {
		logf("disk full: waiting to start, since %v", err)
	}
	for ; err != nil; err = needFree(dir, needed) {
		if !task.Sleep(ctx, repairInterval) {
			return fmt.Errorf("disk full: %w", err)
		}
	}
	return nil
}

// isFull reports whether a write failed for lack of space.
func isFull(err error) bool {
	const windowsDiskFull = syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull)
}
