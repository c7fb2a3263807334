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
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// ErrRunning is the refusal of WithStores to share a folder.
var ErrRunning = errors.New("is running")

// WithStores runs only the stores of a stopped cluster, for as long as use takes.
// They listen where no other user finds them, nor a router or host that was left running.
func WithStores(ctx context.Context, dir string, use func(etcd, nats string) error) error {
	if _, err := os.Stat(filepath.Join(dir, "nats")); err != nil {
		return fmt.Errorf("%s holds no cluster's logs (%w): give its --data-dir, or --etcd and --nats", dir, err)
	}
	f, err := lockFolder(ctx, dir)
	if errors.Is(err, errLocked) {
		return fmt.Errorf("the cluster in %s %w: stop it first", dir, ErrRunning)
	} else if err != nil {
		return err
	}
	var etcd, nats string
	if runtime.GOOS != "windows" {
		etcd, nats, err = f.storeSockets("alone-")
	}
	if err == nil {
		err = f.startStores(etcd, nats)
	}
	if err == nil {
		err = use(f.etcd.Addr(), f.nats.Addr())
	}
	return errors.Join(err, f.close())
}

func (f *folder) startStores(etcdAddr, natsAddr string) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		f.etcd, err = embedded.StartEtcd(f.path("etcd"), etcdAddr)
		return err
	})
	group.Go(func() (err error) {
		f.nats, err = embedded.StartSyncedNATS(f.path("nats"), natsAddr)
		return err
	})
	return group.Wait()
}

// repairStores lets the stores recover from a full disk, until the folder is closed.
func (f *folder) repairStores(ctx context.Context, logf func(format string, args ...any)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var repairing sync.WaitGroup
	repairing.Go(func() { f.etcd.Repair(ctx, logf) })
	repairing.Go(func() { f.nats.Repair(ctx, logf) })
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

// storeSockets makes the private folder for sockets, and returns the stores' addresses in it.
func (f *folder) storeSockets(prefix string) (etcd, nats string, err error) {
	dir := f.path("run")
	// An address is a URL, and part of a list.
	if len(dir) > maxSocketFolder || strings.ContainsAny(dir, "%?#,@") {
		dir, err = os.MkdirTemp("", "roomd-run-")
	} else if err = os.RemoveAll(dir); err == nil {
		err = os.Mkdir(dir, 0o700)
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
