// Package local runs a whole cluster on one machine: etcd and NATS inside this
// process, and real routers and hosts as its children.
//
// No child outlives the process. The stores have no authentication and one copy
// of the data. A dev cluster has everything on loopback. In production the stores
// and the links are on private Unix sockets, and only the router can be reached;
// or, as one of three machines, the stores' replicas and the links too, under mutual TLS.
package local

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/acme"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// Cluster is a running cluster.
type Cluster struct {
	config     Config
	folder     *folder
	console    *console
	key        auth.Key
	machine    *peers.Machine // nil unless this is one of three
	keeper     *acme.Keeper   // or nil
	routers    *fleet
	hosts      *fleet
	inspectors []string // the address of each host's Node inspector, if they have one
	stop       func() error
	reloader   *reloader
	upkeep     upkeep
	failed     context.Context
	fail       context.CancelCauseFunc

	mu        sync.Mutex // guards the next two, and each child's info
	token     string
	published bool
}

// Start starts a cluster, and returns once rooms can be created through every
// router. ctx bounds only the start: the cluster runs until Stop.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if err := config.normalize(); err != nil {
		return nil, err
	}
	console := &console{to: config.Output, name: "dev"}
	if config.Production != nil {
		console.name = "serve"
	}
	if err := embedded.AwaitSpace(ctx, config.DataDir, console.logf); err != nil {
		return nil, err
	}
	folder, err := lockFolder(ctx, config.DataDir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, folder: folder, console: console, routers: newFleet(), hosts: newFleet()}
	c.upkeep.ctx, c.upkeep.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.failed, c.fail = context.WithCancelCause(context.Background())
	if config.Game != nil {
		c.console.format = config.Game.Format
	}
	c.stop = sync.OnceValue(c.shutDown)
	ctx, cancel := c.UntilFailed(ctx)
	defer cancel()
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(cmp.Or(c.Failure(), err), c.Stop())
	}
	return c, nil
}

// Failure is nil, or why a store has stopped for good. The cluster is then of no use until it is started again.
func (c *Cluster) Failure() error { return context.Cause(c.failed) }

// UntilFailed returns a context that also ends once there is a Failure.
func (c *Cluster) UntilFailed(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(c.failed, cancel)
	return ctx, func() { stop(); cancel() }
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if err := awaitFree(ctx, "--grpc", c.config.GRPC); err != nil {
		return err
	}
	if err := awaitFree(ctx, "--http", c.config.HTTP); err != nil {
		return err
	}
	if err := c.startProduction(); err != nil {
		return err
	}
	if err := c.startStores(ctx); err != nil {
		return err
	}
	// A machine that joins others has their key by now.
	if c.key, err = loadKey(c.keyFile()); err != nil {
		return err
	}
	if c.token, err = c.signToken(); err != nil {
		return err
	}
	if err := c.awaitCertificate(ctx); err != nil {
		return err
	}
	if err := c.planRouters(); err != nil {
		return err
	}
	if game := c.config.Game; game != nil && c.config.Inspect {
		if c.inspectors, err = inspectAddrs(game.InspectPort, c.config.Hosts); err != nil {
			return err
		}
	}
	c.reloader = c.newReloader()
	if err := c.launchChildren(ctx); err != nil {
		return err
	}
	if err := c.awaitHostsListed(ctx); err != nil {
		return err
	}
	if err := c.deployGame(ctx); err != nil {
		return err
	}
	if c.config.Watch {
		c.reloader.start()
	}
	c.upkeep.Go(c.renewToken)
	c.upkeep.Go(process.ReturnMemory)
	c.upkeep.Go(process.FollowLoad)
	if c.machine != nil {
		c.machine.SetUp()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.published = true
	return devfile.Write(c.folder.dir, c.file())
}

func (c *Cluster) startStores(ctx context.Context) error {
	etcd, nats, err := c.folder.storeAddrs(c.config.Production != nil)
	if err != nil {
		return err
	}
	if c.config.peers() != nil {
		err = c.startReplicas(ctx, etcd, nats)
	} else {
		err = c.folder.startStores(c.folder.dir, etcd, nats)
	}
	if err != nil {
		return err
	}
	c.folder.repairStores(ctx, c.Logf, c.fail)
	if c.machine != nil {
		return nil // the other machines' stores make good what this one's lack
	}
	return c.checkStores(ctx, etcd, nats)
}

func (c *Cluster) checkStores(ctx context.Context, etcd, nats string) error {
	if c.config.CheckStores == nil {
		return nil
	}
	return c.config.CheckStores(ctx, c.folder.dir, etcd, nats)
}

// File is what dev.json says now.
func (c *Cluster) File() devfile.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.file()
}

func (c *Cluster) file() devfile.File {
	// Scripts iterate over the lists, so an empty one is [] and not null.
	file := devfile.File{
		Routers: []devfile.Router{}, Hosts: []devfile.Host{}, AdminToken: c.token,
		Etcd: []string{c.folder.etcd.Addr()}, NATS: []string{c.folder.nats.Addr()}, KeyFile: c.keyFile(),
		Debugging: c.config.Inspect,
	}
	if p := c.config.Production; p != nil {
		if file.Production, file.URL = true, p.url(c.config.HTTP); p.TLSDir != "" {
			file.CertFile = filepath.Join(p.TLSDir, secure.CertFile)
		}
	}
	for _, info := range up(c.routers.children) {
		file.Routers = append(file.Routers, devfile.Router{GRPC: dialable(info.GRPC), HTTP: dialable(info.HTTP), PID: info.PID})
	}
	for _, host := range c.hosts.children {
		if host.info != nil {
			file.Hosts = append(file.Hosts, devfile.Host{Name: host.info.Name, PID: host.info.PID, Inspect: host.inspect})
		}
	}
	return file
}

// Types names the room types that the hosts' own games declare, in order.
func (c *Cluster) Types() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var types []string
	for _, info := range up(c.hosts.children) {
		types = append(types, info.Types...)
	}
	slices.Sort(types)
	return slices.DeleteFunc(slices.Compact(types), roomtype.Platform)
}

// Logf prints a line among the children's.
func (c *Cluster) Logf(format string, args ...any) { c.console.logf(format, args...) }

// upkeep is what runs beside a cluster until it stops.
type upkeep struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (u *upkeep) Go(run func(context.Context)) { u.running.Go(func() { run(u.ctx) }) }

// Stop parks every room, stops the cluster and frees its folder. It may be called again.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) shutDown() error {
	c.upkeep.cancel()
	c.upkeep.running.Wait()
	c.mu.Lock()
	c.published = false
	c.mu.Unlock()
	err := c.folder.removeDevFile()
	if c.machine != nil {
		c.machine.Stop(c.stopChildren)
		c.machine.Close()
	} else {
		c.stopChildren(false)
	}
	return errors.Join(err, c.folder.close())
}

func (c *Cluster) stopChildren(othersGoOn bool) {
	if othersGoOn {
		c.hosts.stop() // the router may be the supervisor, which moves their rooms
	}
	// With no router left, no supervisor moves a parked room to a host that is about to stop.
	c.routers.stop()
	c.hosts.stop()
}
