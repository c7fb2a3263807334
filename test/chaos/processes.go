package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// processes is the site where the run starts every process itself, with a proxy
// on every link. Each of three machines is one etcd, NATS, router and host.
type processes struct{ fleet *fleet }

func (p *processes) start(_ context.Context, f *fleet) error {
	p.fleet, f.key = f, auth.NewKey()
	if err := f.key.Save(f.data("key")); err != nil {
		return err
	}
	for number := 1; number <= 3; number++ {
		machine := f.add(machineNode, number)
		for _, part := range []struct {
			role  role
			ports int
		}{{etcdNode, 2}, {natsNode, 2}, {routerNode, 1}, {hostNode, 1}} {
			n := f.add(part.role, number)
			machine.include(n)
			for range part.ports {
				target, err := embedded.FreeAddr("127.0.0.1")
				if err := errors.Join(err, f.addProxy(n, target)); err != nil {
					return err
				}
			}
		}
	}
	for _, n := range f.all(etcdNode, natsNode, routerNode, hostNode) {
		if err := p.launch(n); err != nil {
			return err
		}
	}
	return nil
}

func (p *processes) launch(n *node) error {
	f := p.fleet
	args := []string{
		"--name", n.name, "--http=127.0.0.1:0",
		"--etcd", f.proxyAddrs(etcdNode), "--nats", f.proxyAddrs(natsNode), "--key-file", f.data("key"), "--replicas=3", "--store-wait=0s",
	}
	switch n.role {
	case routerNode:
		return f.launch(n, "./cmd/router", append(args, "--grpc", n.addr))
	case hostNode:
		args = append(args, "--link", n.addr, "--advertise", n.proxies[0].addr, "--build=probe", "--node-processes=1", deadlineFlag)
		return f.launch(n, probeHost, args, "TMPDIR="+f.data("")) // a kill may leave a build's folder behind
	}
	n.data = f.data(n.name)
	member := embedded.Member{Name: n.name, Dir: n.data, Client: n.addr, Peer: n.proxies[1].target, Peers: map[string]string{}}
	for _, peer := range f.all(n.role) {
		member.Peers[peer.name] = peer.proxies[1].addr
	}
	text, _ := json.Marshal(member) // it is all strings
	return f.launch(n, "", nil, storeVariable+"="+string(text))
}

func (*processes) plans() []plan {
	p := commonFaults(time.Second)
	p.add(exclusive(kill), hostNode, hostNode, hostNode, routerNode, routerNode, etcdNode, natsNode)
	p.add(exclusive(freeze), hostNode, hostNode, routerNode, etcdNode, natsNode)
	p.add(exclusive(isolate), hostNode, routerNode, etcdNode, natsNode)
	p.add(exclusive(terminate), hostNode, hostNode, routerNode)
	p.add(harmLinkTo(hostNode), routerNode, routerNode, routerNode, routerNode)
	p.add(harmLinkTo(natsNode), hostNode, hostNode, routerNode, natsNode)
	p.add(harmLinkTo(etcdNode), hostNode, routerNode, etcdNode)
	whole := plan{gap: 8 * time.Second, inTurn: true}
	for _, act := range []action{kill, powerOff, freeze, isolate} {
		whole.add(exclusive(act), machineNode)
	}
	return []plan{p, whole}
}

func (p *processes) dialNATS() (*nats.Conn, error) {
	return nats.Connect(strings.Join(p.fleet.addrsOf(natsNode), ","), nats.NoReconnect(), nats.Timeout(callTimeout/2))
}

func (*processes) whole(context.Context) error { return nil }
func (*processes) close() error                { return nil }
