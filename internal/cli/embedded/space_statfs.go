//go:build linux || darwin || freebsd

package embedded

import "syscall"

// freeBytes leaves out what the file system keeps for root, as df does.
func freeBytes(dir string) (free int64, known bool) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(dir, &disk)
	return int64(disk.Bavail) * int64(disk.Bsize), err == nil && disk.Blocks > 0 //nolint:unconvert // the types differ between systems
}
