package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

const folderStoresTimeout = 30 * time.Second

// checkFolderStores refuses a folder whose NATS is not the one that its etcd knows.
// Routers and hosts would wait for the right one, which cannot come while this one runs.
func checkFolderStores(ctx context.Context, dir, etcd, nats string) error {
	ctx, cancel := context.WithTimeout(ctx, folderStoresTimeout)
	defer cancel()
	registry, err := presence.Connect(ctx, []string{etcd}, secure.Access{})
	if err != nil {
		return err
	}
	defer registry.Close()
	logs, err := snapshot.Open(ctx, snapshot.Options{Addrs: []string{nats}, Registry: registry, LeaveEvents: true})
	if err != nil {
		return err
	}
	defer logs.Close()
	for _, problem := range logs.Problems() {
		if problem.GetCode() == snapshot.WrongStore {
			return fmt.Errorf("%s is not the NATS folder that this cluster wrote to: put that back, or give up its rooms with `roomd recover --accept-loss --data-dir %s`",
				filepath.Join(dir, "nats"), dir)
		}
	}
	return nil
}

// storeDevDrain stores a kind of drain that the API does not offer.
func storeDevDrain(ctx context.Context, etcd, host string, drain *clusterpb.DrainRecord) error {
	store, err := presence.Connect(ctx, []string{etcd}, secure.Access{})
	if err != nil {
		return err
	}
	defer store.Close()
	_, err = store.SetDrain(ctx, host, drain.GetCause(), drain)
	return err
}
