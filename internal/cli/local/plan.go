package local

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// nodeIdle is how long a host in production keeps Node running with no room. Node takes more memory than the host.
const nodeIdle = 10 * time.Second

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
		name := c.config.named(fmt.Sprintf("router-%d", i+1))
		command, env := RouterCommand, []string{"ROOMD_GRPC=" + grpcAddr, "ROOMD_HTTP=" + httpAddr}
		if p := c.config.Production; p != nil {
			command, env = ServeRouterCommand, slices.Concat(env, p.RouterEnv, []string{"ROOMD_TLS_DIR=" + p.TLSDir})
		}
		router := c.routers.add(name, []string{c.config.Executable, command}, c.environment(name, env...))
		if p := c.config.Production; p != nil {
			router.args = p.RouterArgs
		}
	}
	return nil
}

// addHosts plans a set of hosts, whose names end in suffix.
func (c *Cluster) addHosts(suffix string) (added []*member, err error) {
	command := c.config.HostCommand
	if len(command) == 0 {
		command = []string{c.config.Executable, HostCommand}
		if c.config.Production != nil {
			command[1] = ServeHostCommand
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range c.config.Hosts {
		name := c.config.named(fmt.Sprintf("host-%d%s", i+1, suffix))
		env := c.environment(name, "ROOMD_LINK=127.0.0.1:0", "ROOMD_HTTP=127.0.0.1:0", fmt.Sprint("ROOMD_RESTARTS=", !c.config.NoRespawn))
		host := c.hosts.add(name, command, env)
		added = append(added, host)
		if p := c.config.Production; p != nil {
			link, err := c.planLink(host)
			if err != nil {
				return added, err
			}
			host.env = slices.Concat(env, p.HostEnv, link, []string{fmt.Sprint("ROOMD_NODE_IDLE=", nodeIdle)})
		}
		if i < len(c.inspectors) {
			_, port, _ := net.SplitHostPort(c.inspectors[i])
			host.inspect, host.env = c.inspectors[i], append(env, "ROOMD_INSPECT_PORT="+port)
		}
	}
	return added, nil
}

// planLink settles where a host in production listens for routers, and returns what tells it.
func (c *Cluster) planLink(host *member) (env []string, err error) {
	if c.machine == nil {
		host.socket = filepath.Join(c.folder.sockets, host.name)
		return []string{"ROOMD_LINK=" + secure.SocketScheme + host.socket}, nil
	}
	host.link, err = c.freeLink()
	return []string{"ROOMD_LINK=" + host.link.Listen, "ROOMD_ADVERTISE=" + host.link.Advertise}, err
}

// launchChildren starts the routers last. By then each host has replaced its record
// of the last run, which a router would dial in vain, and no room's timer has run.
func (c *Cluster) launchChildren(ctx context.Context) error {
	hosts, err := c.addHosts(c.reloader.suffix())
	if err != nil {
		return err
	}
	if err := c.launchHosts(ctx, hosts); err != nil {
		return err
	}
	if c.machine != nil {
		c.machine.AwaitHosts(ctx)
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
			name == SecretVariable || name == "ROOMD_SECRET_FILE" ||
			strings.HasPrefix(name, "ROOMD_") && (strings.Contains(name, "_TLS") || strings.Contains(name, "_LOGIN"))
	})
	if game := c.config.Game; game != nil {
		own = append(own, devfile.GameVariable+"="+game.File, fmt.Sprint("ROOMD_LOG_JSON=", game.Format != nil))
	}
	if p := c.config.Production; p != nil && p.Metrics != "" {
		own = append(own, "ROOMD_METRICS=127.0.0.1:0")
	}
	replicas := 1
	if c.machine != nil {
		// A store's election is no reason to give up.
		replicas, own = peers.Count, append(own, "ROOMD_LINK_TLS_DIR="+peers.Folder(c.folder.dir).LinkTLS(), "ROOMD_STORE_WAIT=0s")
	}
	return slices.Concat(inherited, own, []string{
		"ROOMD_NAME=" + name,
		"ROOMD_ETCD=" + c.folder.etcd.Addr(),
		"ROOMD_NATS=" + c.folder.nats.Addr(),
		"ROOMD_KEY_FILE=" + c.keyFile(),
		fmt.Sprint("ROOMD_REPLICAS=", replicas),
		fmt.Sprint("ROOMD_LOOPBACK=", c.config.Production == nil),
		fmt.Sprint("ROOMD_DEBUGGING=", c.config.Inspect),
		"ROOMD_LOG_LEVEL=" + c.config.LogLevel,
	})
}
