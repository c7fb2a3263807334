package local

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/cli/acme"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

var errLastOne = errors.New("the other two machines have stopped")

// Passing reports whether a cluster has stopped for a cause that another Start waits out.
func Passing(err error) bool {
	return errors.Is(err, errLastOne) || errors.Is(err, embedded.ErrDiskFull)
}

// peers is nil unless this is one of three machines.
func (c *Config) peers() *peers.Config {
	if c.Production == nil {
		return nil
	}
	return c.Production.Peers
}

// named gives a process a name that is unique in the cluster.
func (c *Config) named(name string) string {
	if p := c.peers(); p != nil {
		return p.Self.Name() + "-" + name
	}
	return name
}

// checkPeers comes before the folder is locked, which removes the last run's dev.json.
func (c *Config) checkPeers() error {
	folder := peers.Folder(c.DataDir)
	if err := folder.Check(c.peers()); err != nil || c.peers() == nil {
		return err
	}
	// Its hosts get new names, and a room that was not parked may wait for an old one.
	record, _ := folder.Record()
	if _, err := devfile.Read(c.DataDir); err == nil && record.Cluster == "" {
		return fmt.Errorf("the single machine in %s is running, or was killed: to keep every room, run it without --peers, and stop it with SIGTERM first", c.DataDir)
	}
	return nil
}

// startReplicas starts this machine's stores as part of a cluster.
func (c *Cluster) startReplicas(ctx context.Context, etcd, nats string) (err error) {
	c.machine, err = peers.Listen(*c.config.peers(), peers.Folder(c.folder.dir), peers.Hooks{
		Logf:    c.Logf,
		LastOne: func() { c.fail(errLastOne) },
		// A machine that found no certificate would ask for another.
		BeforeFormed: func(ctx context.Context, files *embedded.Shared) error {
			return acme.MoveIn(ctx, c.acmeStorage(), files)
		},
		BeforeFounding: func(ctx context.Context, hasData bool) error {
			if _, err := loadKey(c.keyFile()); err != nil || !hasData {
				return err
			}
			defer c.folder.stopStores()
			if err := c.folder.startStores(c.folder.dir, etcd, nats); err != nil {
				return err
			}
			return c.checkStores(ctx, etcd, nats)
		},
	})
	if err != nil {
		return err
	}
	err = c.machine.Start(ctx, etcd, nats)
	c.folder.etcd, c.folder.nats = c.machine.Stores()
	return errors.Join(err, c.folder.sync())
}

// freeLink finds a port for a host at which the other machines can reach it. The caller holds the lock.
func (c *Cluster) freeLink() (peers.Link, error) {
	links := c.machine.Links()
	for _, link := range links {
		taken := slices.ContainsFunc(c.hosts.children, func(m *member) bool { return m.link == link && (m.ctx.Err() == nil || m.info != nil) })
		if !taken && checkFree("--peers", link.Listen) == nil {
			return link, nil
		}
	}
	return peers.Link{}, fmt.Errorf("no port from %s to %s is free for another host", links[0].Listen, links[len(links)-1].Listen)
}
