package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	probeHost = "./test/probe/host"
	// deadlineFlag says how long a host or a server has after SIGTERM.
	deadlineFlag = "--drain-deadline=4s"
)

// site is where a fleet's stores, routers and hosts run.
type site interface {
	// start adds them to the fleet, with its key, and starts them.
	start(ctx context.Context, f *fleet) error
	// plans says which faults can happen there.
	plans() []plan
	// dialNATS connects to any one node, past all faults of the network.
	dialNATS() (*nats.Conn, error)
	// whole is nil once the site has nothing left to mend.
	whole(ctx context.Context) error
	// close ends what the fleet does not, and returns any crash that went unnoticed.
	close() error
}

// fleet is every node of a run, and the network between them.
type fleet struct {
	site    site
	dir     string
	key     auth.Key
	nodes   []*node
	network *network
	// tls is for dialling routers, if they have it. ownIP is where they reach the run.
	tls   *tls.Config
	ownIP string
	// crashed is called when a process exits unexpectedly, or the network cannot work.
	crashed func(error)

	conns      context.Context // ends the proxies' connections
	closeConns context.CancelFunc
	watchers   sync.WaitGroup
	logs       []*os.File
}

// startFleet starts every process. The caller closes the fleet, even after an error.
func startFleet(ctx context.Context, s site, dir string, crashed func(error)) (*fleet, error) {
	f := &fleet{site: s, dir: dir, ownIP: "127.0.0.1", crashed: crashed}
	f.network = newNetwork(f.caller)
	f.conns, f.closeConns = context.WithCancel(context.Background())
	if err := os.Mkdir(f.data(""), 0o700); err != nil {
		return f, err
	}
	if err := s.start(ctx, f); err != nil {
		return f, err
	}
	for number := 1; number <= 2; number++ {
		f.add(playersNode, number)
		f.add(mastersNode, number)
		n := f.add(serverNode, number)
		args := []string{"bind", "--name", n.name, "--http=127.0.0.1:0", "--addr", f.proxyAddrs(routerNode), "--build=probe", deadlineFlag}
		if err := f.launch(n, probeHost, args, "ROOMD_TOKEN="+f.token(auth.Authority, "studio")); err != nil {
			return f, err
		}
	}
	return f, nil
}

// callers lists the roles whose processes dial each role.
var callers = map[role][]role{
	etcdNode: {etcdNode, routerNode, hostNode}, natsNode: {natsNode, routerNode, hostNode}, hostNode: {routerNode}, routerNode: {serverNode},
}

func (f *fleet) caller(to *node, conn net.Conn) *node {
	n, err := to.sockets.caller(f.all(callers[to.role]...), conn)
	if err != nil {
		f.crashed(err)
	}
	return n
}

func (f *fleet) data(name string) string { return filepath.Join(f.dir, "data", name) }

func (f *fleet) add(r role, number int) *node {
	n := &node{name: fmt.Sprintf("%s-%d", r, number), role: r}
	f.nodes = append(f.nodes, n)
	return n
}

// addProxy puts a proxy in front of a port of a node. Its first is the one for clients.
func (f *fleet) addProxy(n *node, target string) error {
	addr, err := embedded.FreeAddr("127.0.0.1")
	n.proxies = append(n.proxies, &proxy{network: f.network, life: f.conns, addr: addr, target: target, tls: f.tls, to: n})
	n.addr = n.proxies[0].target
	return err
}

// launch starts a node's first run: of a package's program, or with none of this one.
func (f *fleet) launch(n *node, pkg string, args []string, env ...string) error {
	binary, err := os.Executable()
	if pkg != "" {
		binary, err = cluster.Build(pkg)
	}
	if err != nil {
		return err
	}
	log, err := f.log(n.name)
	if err != nil {
		return err
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ROOMD_") })
	n.spec = child.Spec{Command: append([]string{binary}, args...), Env: append(inherited, env...), Output: log}
	return f.start(n)
}

func (f *fleet) log(name string) (*os.File, error) {
	file, err := os.Create(filepath.Join(f.dir, name+".log"))
	if err == nil {
		f.logs = append(f.logs, file)
	}
	return file, err
}

func (f *fleet) token(scope auth.Scope, subject string) string {
	claims := auth.Claims{Scope: scope, Subject: subject, Expires: time.Now().AddDate(0, 0, 7)}
	if scope == auth.Player || scope == auth.Authority {
		claims.Types = []string{"*"}
	}
	token, err := f.key.Sign(claims)
	if err != nil {
		panic(err) // the claims are this program's own
	}
	return token
}

func (f *fleet) all(roles ...role) []*node {
	return slices.DeleteFunc(slices.Clone(f.nodes), func(n *node) bool { return !slices.Contains(roles, n.role) })
}

// proxyAddrs lists where other nodes dial those of a role.
func (f *fleet) proxyAddrs(r role) string {
	var addrs []string
	for _, n := range f.all(r) {
		addrs = append(addrs, n.proxies[0].addr)
	}
	return strings.Join(addrs, ",")
}

// addrsOf lists where the run itself dials them, past the network.
func (f *fleet) addrsOf(r role) (addrs []string) {
	for _, n := range f.all(r) {
		addrs = append(addrs, n.addr)
	}
	return addrs
}

// start starts a node, or each part of a machine.
func (f *fleet) start(n *node) (err error) {
	if n.role != machineNode {
		return n.start(&f.watchers, f.crashed)
	}
	for _, part := range n.parts {
		err = errors.Join(err, f.start(part))
	}
	return err
}

func (f *fleet) close() error {
	for _, n := range slices.Backward(f.nodes) {
		n.kill()
	}
	err := f.site.close()
	f.closeConns()
	f.watchers.Wait()
	f.network.workers.Wait()
	for _, file := range f.logs {
		_ = file.Close()
	}
	return err
}
