package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
)

// drainDeadline is how long a host or a server has after SIGTERM.
const drainDeadline = 4 * time.Second

// fleet is every node of a run, and the network between them.
type fleet struct {
	dir     string
	key     auth.Key
	nodes   []*node
	network *network
	// crashed is called when a process exits unexpectedly, or the network cannot work.
	crashed func(error)

	closeConns context.CancelFunc
	watchers   sync.WaitGroup
	logs       []*os.File
}

// startFleet starts every process, and waits for none. The caller closes the fleet, even after an error.
func startFleet(dir string, crashed func(error)) (*fleet, error) {
	f := &fleet{dir: dir, key: auth.NewKey(), crashed: crashed}
	f.network = newNetwork(f.caller)
	var life context.Context
	life, f.closeConns = context.WithCancel(context.Background())
	for _, group := range []struct {
		role         role
		count, ports int
	}{{etcdNode, 3, 2}, {natsNode, 3, 2}, {routerNode, 2, 1}, {hostNode, 3, 1}, {serverNode, 2, 0}, {playersNode, 2, 0}, {mastersNode, 2, 0}} {
		for i := range group.count {
			if err := f.add(life, group.role, i+1, group.ports); err != nil {
				return f, err
			}
		}
	}
	if err := errors.Join(os.Mkdir(f.data(""), 0o700), f.key.Save(f.data("key"))); err != nil {
		return f, err
	}
	processes := f.all(etcdNode, natsNode, routerNode, hostNode, serverNode)
	for _, n := range processes {
		if err := f.describe(n); err != nil {
			return f, err
		}
	}
	for _, n := range processes {
		if err := f.start(n); err != nil {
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
	n, err := callerAmong(f.all(callers[to.role]...), conn)
	if err != nil {
		f.crashed(err)
	}
	return n
}

func (f *fleet) data(name string) string { return filepath.Join(f.dir, "data", name) }

func (f *fleet) add(life context.Context, r role, number, ports int) error {
	n := &node{name: fmt.Sprintf("%s-%d", r, number), role: r}
	f.nodes = append(f.nodes, n)
	for range ports {
		addr, err := embedded.FreeAddr("127.0.0.1")
		if err != nil {
			return err
		}
		target, err := embedded.FreeAddr("127.0.0.1")
		if err != nil {
			return err
		}
		n.proxies = append(n.proxies, &proxy{network: f.network, life: life, addr: addr, target: target, to: n})
		n.addr = n.proxies[0].target
	}
	return nil
}

// describe works out how a node's process is started.
func (f *fleet) describe(n *node) error {
	var binary string
	var args []string
	var err error
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "ROOMD_") })
	common := []string{"--name", n.name, "--http=127.0.0.1:0"}
	member := slices.Concat(common, []string{
		"--etcd", f.proxyAddrs(etcdNode), "--nats", f.proxyAddrs(natsNode), "--key-file", f.data("key"), "--replicas=3", "--store-wait=0s",
	})
	deadline := "--drain-deadline=" + drainDeadline.String()
	switch n.role {
	case routerNode:
		binary, err = cluster.Build("./cmd/router")
		args = append(member, "--grpc", n.addr)
	case hostNode:
		binary, err = cluster.Build("./test/probe/host")
		args = append(member, "--link", n.addr, "--advertise", n.proxies[0].addr, "--build=probe", "--node-processes=1", deadline)
		env = append(env, "TMPDIR="+f.data("")) // a kill may leave a build's folder behind
	case serverNode:
		binary, err = cluster.Build("./test/probe/host")
		args = slices.Concat([]string{"bind"}, common, []string{"--addr", f.proxyAddrs(routerNode), "--build=probe", deadline})
		env = append(env, "ROOMD_TOKEN="+f.token(auth.Authority, "studio"))
	default:
		binary, err = os.Executable()
		n.data = f.data(n.name)
		env = append(env, storeVariable+"="+f.member(n))
	}
	if err != nil {
		return err
	}
	log, err := f.log(n.name)
	n.spec = child.Spec{Command: append([]string{binary}, args...), Env: env, Output: log}
	return err
}

func (f *fleet) member(n *node) string {
	member := embedded.Member{Name: n.name, Dir: n.data, Client: n.addr, Peer: n.proxies[1].target, Peers: map[string]string{}}
	for _, peer := range f.all(n.role) {
		member.Peers[peer.name] = peer.proxies[1].addr
	}
	text, _ := json.Marshal(member) // it is all strings
	return string(text)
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

func (f *fleet) start(n *node) error { return n.start(&f.watchers, f.crashed) }

func (f *fleet) close() {
	for _, n := range slices.Backward(f.nodes) {
		n.kill()
	}
	f.closeConns()
	f.watchers.Wait()
	f.network.workers.Wait()
	for _, file := range f.logs {
		_ = file.Close()
	}
}
