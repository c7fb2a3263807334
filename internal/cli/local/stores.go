package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// WithStores runs only the stores of a stopped cluster, for as long as use takes.
// They listen on new ports, where no router or host that was left running finds them.
func WithStores(ctx context.Context, dir string, use func(etcd, nats string) error) error {
	if _, err := os.Stat(filepath.Join(dir, "nats")); err != nil {
		return fmt.Errorf("%s holds no dev cluster's logs (%w): give its --data-dir, or --etcd and --nats", dir, err)
	}
	f, err := lockFolder(ctx, dir)
	if errors.Is(err, errLocked) {
		return fmt.Errorf("the dev cluster in %s is running: stop it first", dir)
	} else if err != nil {
		return err
	}
	if err = f.startStores("", ""); err == nil {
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
