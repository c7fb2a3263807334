package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// releaseTimeout is how long a cluster that was just killed may still hold its lock and ports.
const releaseTimeout = 500 * time.Millisecond

// salvageDir holds the copy that ReadStores makes.
const salvageDir = "salvage"

var errLocked = errors.New("locked")

// folder is a locked data folder, and the stores that run on it.
type folder struct {
	dir     string // absolute
	lock    *flock.Flock
	sockets string         // a private folder, or "" if the stores are on loopback
	etcd    *embedded.Etcd // nil until started, as is nats
	nats    *embedded.NATS

	stopRepairing func() // nil unless repairStores was called
}

func lockFolder(ctx context.Context, given string) (*folder, error) {
	dir, err := filepath.Abs(given)
	if err != nil {
		return nil, fmt.Errorf("open the data folder %s: %w", given, err)
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	_, err = os.Stat(dir)
	fresh := errors.Is(err, fs.ErrNotExist)
	if err = os.MkdirAll(f.path("ready"), 0o700); err == nil && fresh {
		// The folder holds a key, and usually sits in a game's repository.
		err = os.WriteFile(f.path(".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("open the data folder %s: %w", given, err)
	}
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	if _, err := f.lock.TryLockContext(ctx, releaseTimeout/20); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the data folder %s is %w by %s: stop it, or choose another folder with --data-dir", given, errLocked, f.holder())
	} else if err != nil {
		return nil, fmt.Errorf("lock the data folder %s: %w", given, err)
	}
	// The id has a file of its own, since Windows lets nobody read a locked one.
	err = os.WriteFile(f.path("lock.pid"), []byte(strconv.Itoa(os.Getpid())), 0o600)
	if err = errors.Join(err, f.removeDevFile(), f.removeLeftovers()); err != nil {
		return nil, errors.Join(fmt.Errorf("open the data folder %s: %w", given, err), f.lock.Unlock())
	}
	return f, nil
}

// close stops the stores and frees the folder.
func (f *folder) close() error {
	if f.stopRepairing != nil {
		f.stopRepairing()
	}
	f.stopStores()
	return errors.Join(os.RemoveAll(f.sockets), os.RemoveAll(f.path(salvageDir)), f.lock.Unlock())
}

func (f *folder) stopStores() {
	if f.nats != nil {
		f.nats.Close()
	}
	if f.etcd != nil {
		f.etcd.Close()
	}
}

func (f *folder) path(names ...string) string { return filepath.Join(f.dir, filepath.Join(names...)) }

func (f *folder) holder() string {
	text, _ := os.ReadFile(f.path("lock.pid"))
	if pid, err := strconv.Atoi(string(text)); err == nil {
		return fmt.Sprintf("another cluster (pid %d)", pid)
	}
	return "another cluster"
}

func (f *folder) removeDevFile() error {
	if err := os.Remove(devfile.Path(f.dir)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// removeLeftovers removes the files of the last run's children, and those that it was killed while writing.
func (f *folder) removeLeftovers() error {
	return errors.Join(secure.RemovePrefixed(f.path("ready"), ""), secure.RemoveUnfinished(f.dir), os.RemoveAll(f.path(salvageDir)),
		secure.RemoveUnfinished(ServePath(f.dir, "")), secure.RemoveUnfinished(ServePath(f.dir, "tls")))
}

// loadKey loads a key, which it makes the first time.
func loadKey(path string) (auth.Key, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), auth.NewKey().Save(path)); err != nil {
			return auth.Key{}, err
		}
	}
	return auth.LoadKey(path)
}
