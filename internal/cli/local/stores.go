package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// ErrRunning is the refusal of WithStores to share a folder.
var ErrRunning = errors.New("is running")

// WithStores runs only the stores of a stopped cluster, for as long as use takes.
// They listen where no other user finds them, nor a router or host that was left running.
func WithStores(ctx context.Context, dir string, use func(etcd, nats string) error) error {
	return withStores(ctx, dir, false, use)
}

// ReadStores is WithStores for a use that changes nothing. It also takes the folder of one
// of three machines, whose stores cannot run without the others, and then runs a copy.
func ReadStores(ctx context.Context, dir string, use func(etcd, nats string) error) error {
	return withStores(ctx, dir, true, use)
}

func withStores(ctx context.Context, dir string, onlyReads bool, use func(etcd, nats string) error) error {
	if _, err := os.Stat(filepath.Join(dir, "nats")); err != nil {
		return fmt.Errorf("%s holds no cluster's logs (%w): give its --data-dir, or --etcd and --nats", dir, err)
	}
	f, err := lockFolder(ctx, dir)
	if errors.Is(err, errLocked) {
		return fmt.Errorf("the cluster in %s %w: stop it first", dir, ErrRunning)
	} else if err != nil {
		return err
	}
	if err := CheckOwner(dir); err != nil {
		return errors.Join(err, f.close())
	}
	var etcd, nats string
	if runtime.GOOS != "windows" {
		etcd, nats, err = f.storeSockets("alone-")
	}
	stores := f.dir
	if refusal := peers.Folder(dir).Check(nil); err == nil && refusal != nil {
		if stores, err = f.path(salvageDir), refusal; onlyReads {
			err = peers.Folder(f.dir).Salvage(ctx, peers.Folder(stores), etcd)
		}
	}
	if err == nil {
		err = f.startStores(stores, etcd, nats)
	}
	if err == nil {
		err = use(f.etcd.Addr(), f.nats.Addr())
	}
	return errors.Join(err, f.close())
}

func (f *folder) startStores(dir, etcdAddr, natsAddr string) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		f.etcd, err = embedded.StartEtcd(filepath.Join(dir, "etcd"), etcdAddr)
		return err
	})
	group.Go(func() (err error) {
		f.nats, err = embedded.StartSyncedNATS(filepath.Join(dir, "nats"), natsAddr)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return f.sync()
}

// sync is for the folders that lead to the stores, which sync only their files.
func (f *folder) sync() error {
	return errors.Join(secure.SyncDir(f.dir), secure.SyncDir(filepath.Dir(f.dir)))
}

// repairStores lets the stores recover from a full disk, until the folder is closed. It calls fail if one has stopped for good.
func (f *folder) repairStores(ctx context.Context, logf func(format string, args ...any), fail func(error)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var repairing sync.WaitGroup
	for _, repair := range []func(context.Context, func(string, ...any)) error{f.etcd.Repair, f.nats.Repair} {
		repairing.Go(func() {
			if err := repair(ctx, logf); err != nil {
				fail(err)
			}
		})
	}
	f.stopRepairing = func() { cancel(); repairing.Wait() }
}

func (f *folder) storeAddrs(private bool) (etcd, nats string, err error) {
	if private {
		return f.storeSockets("")
	}
	if etcd, err = f.storeAddr("etcd"); err == nil {
		nats, err = f.storeAddr("nats")
	}
	return etcd, nats, err
}

// maxSocketFolder leaves room for a name within the 104 bytes that a socket's path may have.
const maxSocketFolder = 80

// socketsPrefix begins the name of a temporary folder for sockets, for a data folder whose own path will not do.
const socketsPrefix = "roomd-run-"

// storeSockets makes the private folder for sockets, and returns the stores' addresses in it.
func (f *folder) storeSockets(prefix string) (etcd, nats string, err error) {
	dir := f.path("run")
	if last, err := os.Readlink(dir); err == nil && strings.HasPrefix(filepath.Base(last), socketsPrefix) {
		_ = os.RemoveAll(last) // a cluster that was killed left it
	}
	// An address is a URL, and part of a list.
	if err = os.RemoveAll(dir); err == nil && len(dir) <= maxSocketFolder && !strings.ContainsAny(dir, "%?#,@") {
		err = os.Mkdir(dir, 0o700)
	} else if err == nil {
		if dir, err = os.MkdirTemp("", socketsPrefix); err == nil {
			_ = os.Symlink(dir, f.path("run")) // only the next start's cleaning rests on it
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("make a folder for the stores' sockets: %w", err)
	}
	f.sockets = dir
	return secure.SocketScheme + filepath.Join(dir, prefix+"etcd"), secure.SocketScheme + filepath.Join(dir, prefix+"nats"), nil
}

// storeAddr chooses where a store listens: where it did last time if it can,
// so that a host that was started by hand finds it again after a restart.
func (f *folder) storeAddr(store string) (addr string, err error) {
	path := f.path(store + "-address.json")
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &addr) == nil {
		if _, err := embedded.Loopback(addr); err == nil && checkFree(store, addr) == nil {
			return addr, nil
		}
	}
	if addr, err = embedded.FreeAddr("127.0.0.1"); err != nil {
		return "", err
	}
	return addr, devfile.WriteJSON(path, addr)
}
