//go:build unix

package local

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// CheckOwner keeps root from writing to another user's data folder, whose cluster could not open those files.
func CheckOwner(dir string) error {
	info, err := os.Stat(filepath.Join(dir, "nats"))
	if err != nil {
		info, err = os.Stat(dir)
	}
	if err != nil || os.Geteuid() != 0 {
		return nil //nolint:nilerr // A folder that is missing has no owner.
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || stat.Uid == 0 {
		return nil
	}
	name := "'#" + strconv.Itoa(int(stat.Uid)) + "'"
	if owner, err := user.LookupId(strconv.Itoa(int(stat.Uid))); err == nil {
		name = owner.Username
	}
	return fmt.Errorf("the data folder %s belongs to another user, who could not open what root writes there: run this with sudo -u %s", dir, name)
}
