// Package local runs a whole cluster on one machine: etcd and NATS inside this
// process, and real routers and hosts as its children.
//
// No child outlives the process. The stores have no authentication and one
// copy of the data, so the cluster listens on loopback and is for development only.
package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

const adminTokenLife = 30 * 24 * time.Hour

// Cluster is a running dev cluster.
type Cluster struct {
	config        Config
	folder        *folder
	console       *console
	token         string
	routers       *fleet
	hosts         *fleet
	inspectors    []string // the address of each host's Node inspector, if they have one
	stop          func() error
	stopReloading func() // nil unless it watches the game's source

	mu        sync.Mutex // guards published and each child's info
	published bool
}

// Start starts a cluster, and returns once rooms can be created through every
// router. ctx bounds only the start: the cluster runs until Stop.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if err := config.normalize(); err != nil {
		return nil, err
	}
	folder, err := lockFolder(ctx, config.DataDir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, folder: folder, console: &console{to: config.Output}, routers: newFleet(), hosts: newFleet()}
	if config.Game != nil {
		c.console.format = config.Game.Format
	}
	c.stop = sync.OnceValue(c.shutDown)
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	if err := awaitFree(ctx, "--grpc", c.config.GRPC); err != nil {
		return err
	}
	if err := awaitFree(ctx, "--http", c.config.HTTP); err != nil {
		return err
	}
	key, err := c.folder.key()
	if err != nil {
		return err
	}
	c.token, err = key.Sign(auth.Claims{Scope: auth.Operator, Subject: "dev", Expires: time.Now().Add(adminTokenLife)})
	if err != nil {
		return err
	}
	if err := c.startStores(ctx); err != nil {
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
	reloader := c.newReloader()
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
		c.stopReloading = reloader.start(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.published = true
	return devfile.Write(c.folder.dir, c.file())
}

func (c *Cluster) startStores(ctx context.Context) error {
	etcd, err := c.folder.storeAddr("etcd")
	if err != nil {
		return err
	}
	nats, err := c.folder.storeAddr("nats")
	if err != nil {
		return err
	}
	if err := c.folder.startStores(etcd, nats); err != nil {
		return err
	}
	c.folder.repairStores(ctx, c.console.logf)
	if c.config.CheckStores == nil {
		return nil
	}
	return c.config.CheckStores(ctx, c.folder.dir, etcd, nats)
}

func (c *Cluster) planRouters() (err error) {
	grpcAddr, httpAddr := c.config.GRPC, c.config.HTTP
	for i := range c.config.Routers {
		if i > 0 {
			if grpcAddr, err = pin("--grpc", ""); err != nil {
				return err
			}
			if httpAddr, err = pin("--http", ""); err != nil {
				return err
			}
		}
		name := fmt.Sprintf("router-%d", i+1)
		c.routers.add(name, []string{c.config.Executable, RouterCommand}, c.environment(name, "ROOMD_GRPC="+grpcAddr, "ROOMD_HTTP="+httpAddr))
	}
	return nil
}

// addHosts plans a set of hosts, whose names end in suffix.
func (c *Cluster) addHosts(suffix string) (added []*member) {
	command := c.config.HostCommand
	if len(command) == 0 {
		command = []string{c.config.Executable, HostCommand}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.config.Hosts {
		name := fmt.Sprintf("host-%d%s", i+1, suffix)
		env := c.environment(name, "ROOMD_LINK=127.0.0.1:0", "ROOMD_HTTP=127.0.0.1:0", fmt.Sprint("ROOMD_RESTARTS=", !c.config.NoRespawn))
		host := c.hosts.add(name, command, env)
		if i < len(c.inspectors) {
			_, port, _ := net.SplitHostPort(c.inspectors[i])
			host.inspect, host.env = c.inspectors[i], append(env, "ROOMD_INSPECT_PORT="+port)
		}
		added = append(added, host)
	}
	return added
}

// launchChildren starts the routers last. By then each host has replaced its record
// of the last run, which a router would dial in vain, and no room's timer has run.
func (c *Cluster) launchChildren(ctx context.Context) error {
	if err := c.launchHosts(ctx, c.addHosts("")); err != nil {
		return err
	}
	return c.launch(ctx, c.routers.children)
}

func (c *Cluster) launchHosts(ctx context.Context, hosts []*member) error {
	first := 0
	if len(c.config.HostCommand) > 0 {
		first = 1 // one host compiles the game, and the others find it in the build cache
	}
	if err := c.launch(ctx, hosts[:first]); err != nil {
		return err
	}
	return c.launch(ctx, hosts[first:])
}

// environment is this process's, less what would point a child at another
// cluster or at a port that only one can have, plus the child's settings.
// Of two equal names the later wins.
func (c *Cluster) environment(name string, own ...string) []string {
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// A shell may hold a real cluster's certificates and logins, which these stores would refuse.
		return slices.Contains([]string{"ROOMD_DATA_DIR", "ROOMD_ADDR", "ROOMD_TOKEN", "ROOMD_ADVERTISE", "ROOMD_METRICS", "ROOMD_INSPECT_PORT", devfile.GameVariable}, name) ||
			strings.HasPrefix(name, "ROOMD_") && (strings.Contains(name, "_TLS") || strings.Contains(name, "_LOGIN"))
	})
	if game := c.config.Game; game != nil {
		own = append(own, devfile.GameVariable+"="+game.File, "ROOMD_LOG_JSON=true")
	}
	return slices.Concat(inherited, own, []string{
		"ROOMD_NAME=" + name,
		"ROOMD_ETCD=" + c.folder.etcd.Addr(),
		"ROOMD_NATS=" + c.folder.nats.Addr(),
		"ROOMD_KEY_FILE=" + c.folder.path("key"),
		"ROOMD_REPLICAS=1",
		"ROOMD_LOOPBACK=true",
		fmt.Sprint("ROOMD_DEBUGGING=", c.config.Inspect),
		"ROOMD_LOG_LEVEL=" + c.config.LogLevel,
	})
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
		Etcd: []string{c.folder.etcd.Addr()}, NATS: []string{c.folder.nats.Addr()}, KeyFile: c.folder.path("key"),
		Debugging: c.config.Inspect,
	}
	for _, info := range up(c.routers.children) {
		file.Routers = append(file.Routers, devfile.Router{GRPC: info.GRPC, HTTP: info.HTTP, PID: info.PID})
	}
	for _, host := range c.hosts.children {
		if host.info != nil {
			file.Hosts = append(file.Hosts, devfile.Host{Name: host.info.Name, PID: host.info.PID, Inspect: host.inspect})
		}
	}
	return file
}

// Types names the room types that the hosts' games declare, in order.
func (c *Cluster) Types() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var types []string
	for _, info := range up(c.hosts.children) {
		types = append(types, info.Types...)
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// Stop parks every room, stops the cluster and frees its folder. It may be called again.
func (c *Cluster) Stop() error { return c.stop() }

func (c *Cluster) shutDown() error {
	if c.stopReloading != nil {
		c.stopReloading()
	}
	c.mu.Lock()
	c.published = false
	c.mu.Unlock()
	err := c.folder.removeDevFile()
	// With no router left, no supervisor moves a parked room to a host that is about to stop.
	c.routers.stop()
	c.hosts.stop()
	return errors.Join(err, c.folder.close())
}
