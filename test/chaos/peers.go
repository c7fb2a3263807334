package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/machines"
)

// longCut is added to a cut, so that it outlasts every lease, and TCP's retries have slowed down.
const longCut = 15 * time.Second

// peers is the site of `roomd serve --peers`, on three network namespaces.
type peers struct {
	cluster *machines.Cluster
	byNode  map[*node]*machines.Machine
	dir     string
}

func (p *peers) start(ctx context.Context, f *fleet) error {
	host, err := cluster.Build(probeHost)
	if err != nil {
		return err
	}
	options := machines.Options{Flags: []string{"--node-processes=1"}, Env: []string{"TMPDIR=" + f.data("")}, HostCommand: []string{host}}
	if p.cluster, err = machines.Start(ctx, options); err != nil {
		return err
	}
	p.byNode, p.dir, f.tls, f.ownIP = map[*node]*machines.Machine{}, f.dir, p.cluster.TLS, machines.PlayersIP()
	for i, m := range p.cluster.Machines {
		machine := f.add(machineNode, i+1)
		p.byNode[machine], machine.name = m, m.Name
		machine.findPID = func() int { return m.Serve().PID }
		addChild := func(r role, number int) *node {
			n := f.add(r, number)
			n.name = m.Name + "-" + n.name
			n.findPID = func() int { return m.PID(n.name) }
			machine.include(n)
			return n
		}
		addChild(hostNode, 1)
		addChild(hostNode, 2)
		router := addChild(routerNode, 1)
		if err := errors.Join(f.addProxy(router, m.GRPC), router.proxies[0].open()); err != nil {
			return err
		}
	}
	file, err := p.cluster.Machines[0].File()
	if err == nil {
		f.key, err = auth.LoadKey(file.KeyFile)
	}
	return err
}

func (p *peers) plans() []plan {
	type machine = machines.Machine
	restore := func(m *machine, _ context.Context) error { return m.Restore() }
	crash := func(m *machine) error { m.Serve().Kill(); return nil }
	stop := func(m *machine) error { return errors.Join(m.Serve().Signal(syscall.SIGTERM), m.Serve().Wait()) }
	each := plan{gap: time.Second, inTurn: true}
	for _, act := range []action{
		p.harm("isolate", (*machine).Cut, 0, restore),
		p.harm("isolate", (*machine).Cut, 0, restore),
		p.harm("long isolate", (*machine).Cut, longCut, restore),
		p.harm("kill", crash, 0, (*machine).Restart),
		p.harm("power off", (*machine).Kill, 0, (*machine).Restart),
		p.harm("terminate", stop, 0, (*machine).Restart),
		p.harm("replace", (*machine).Kill, 0, (*machine).Replace),
		freeze,
	} {
		each.add(p.thenMend(act), machineNode)
	}
	for _, act := range []action{endChild("kill", syscall.SIGKILL), endChild("terminate", syscall.SIGTERM), freeze} {
		each.add(p.thenMend(act), hostNode, routerNode)
	}
	return []plan{commonFaults(2 * time.Second), each}
}

// harm is a fault of a whole machine, which lasts longer than others by extra.
func (p *peers) harm(verb string, do func(*machines.Machine) error, extra time.Duration, undo func(*machines.Machine, context.Context) error) action {
	return func(r *run, f fault, n *node, began func(string, *node)) {
		m := p.byNode[n]
		err := do(m)
		if err == nil {
			began(verb, nil)
			<-f.over.Done()
			pause(f.allOver, extra)
			err = undo(m, r.life)
		}
		if err != nil {
			r.fail(fmt.Errorf("%s %s: %w", verb, n.name, err))
		}
	}
}

// endChild signals a router or a host, and waits for its `roomd serve` to start it again.
func endChild(verb string, signal syscall.Signal) action {
	return func(r *run, _ fault, n *node, began func(string, *node)) {
		pid := n.pid()
		if cluster.Signal(pid, signal) != nil {
			return // it is starting
		}
		began(verb, nil)
		r.fail(r.await(verb+" "+n.name, func() error {
			if now := n.pid(); now == 0 || now == pid {
				return errors.New("it is not back")
			}
			return nil
		}))
	}
}

// thenMend holds the next fault back until any machine may fail again.
func (p *peers) thenMend(act action) action {
	return func(r *run, f fault, n *node, began func(string, *node)) {
		act(r, f, n, began)
		if err := p.whole(r.life); err != nil {
			r.fail(fmt.Errorf("self-healing: after a fault of %s: %w", n.name, err))
		}
	}
}

func (p *peers) dialNATS() (*nats.Conn, error) {
	return p.cluster.Machines[rand.IntN(len(p.cluster.Machines))].NATS()
}

func (p *peers) whole(ctx context.Context) error {
	for _, m := range p.cluster.Machines {
		if !m.Serve().Running() {
			return errors.Join(fmt.Errorf("roomd serve on %s ended by itself", m.Name), m.Serve().Wait())
		}
	}
	return p.cluster.AwaitUp(ctx)
}

// childCrash is how `roomd serve` logs the end of a router or a host that no signal explains.
var childCrash = regexp.MustCompile(`\S+ died \(exit status.*`)

func (p *peers) close() error {
	if p.cluster == nil {
		return nil
	}
	logs := p.cluster.Logs()
	err := errors.Join(p.cluster.Close(), os.WriteFile(filepath.Join(p.dir, "machines.log"), []byte(logs), 0o600))
	if crash := childCrash.FindString(logs); crash != "" {
		err = errors.Join(errors.New(crash), err)
	}
	return err
}
