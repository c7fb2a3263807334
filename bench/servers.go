package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/test/cluster"
)

// benchHost is the package of the host that has the benchmarks' own games.
const benchHost = "./bench/host"

// setup says how roomd's processes run.
type setup struct {
	// oneThread gives each of them GOMAXPROCS=1.
	oneThread bool
	// syncAlways makes NATS sync each write to disk.
	syncAlways bool
	// host is the package of the host's program, or "" for the stock one.
	host string
	// typescript deploys the TypeScript arena, which takes the place of the Go one.
	typescript bool
}

// servers is a testbed whose stores are processes too, so that all of its cost can be counted.
type servers struct {
	*testbed
	hostSpec cluster.Spec
	stores   []*child.Process
	natsAddr string
	dir      string
}

// store is the hidden command with which this program runs etcd or NATS, until it is killed.
type store struct {
	Kind string `arg:"" enum:"etcd,nats,synced-nats"`
	Dir  string `arg:""`
	Addr string `arg:""`
}

func (s *store) Run(ctx context.Context) (err error) {
	switch s.Kind {
	case "etcd":
		_, err = embedded.StartEtcd(s.Dir, s.Addr)
	case "nats":
		_, err = embedded.StartNATS(s.Dir, s.Addr)
	default:
		_, err = embedded.StartSyncedNATS(s.Dir, s.Addr)
	}
	if err == nil {
		<-ctx.Done()
	}
	return err
}

// startListening starts a program, and waits until it listens at an address.
func startListening(ctx context.Context, addr string, spec child.Spec) (*child.Process, error) {
	output := new(bytes.Buffer)
	spec.Output = output
	p, err := child.Start(spec)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", spec.Command[0], err)
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.Timeout)
	defer cancel()
	if err := cluster.Eventually(ctx, func() error {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			err = conn.Close()
		}
		return err
	}); err != nil {
		p.Kill()
		return nil, fmt.Errorf("start %q: %w\n%s", spec.Command, err, output)
	}
	return p, nil
}

func startServers(ctx context.Context, how setup) (_ *servers, err error) {
	s := new(servers)
	if how.oneThread {
		s.hostSpec.Env = []string{"GOMAXPROCS=1"}
	}
	if how.host != "" {
		if s.hostSpec.Binary, err = cluster.Build(how.host); err != nil {
			return nil, err
		}
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "roomd-bench-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.stopStores())
		}
	}()
	var addrs []string
	for _, kind := range []string{"etcd", map[bool]string{false: "nats", true: "synced-nats"}[how.syncAlways]} {
		addr, err := embedded.FreeAddr("127.0.0.1")
		if err != nil {
			return nil, err
		}
		p, err := startListening(ctx, addr, child.Spec{
			Command: []string{self, "store", kind, filepath.Join(s.dir, kind), addr}, Env: slices.Concat(os.Environ(), s.hostSpec.Env),
		})
		if err != nil {
			return nil, err
		}
		s.stores, addrs = append(s.stores, p), append(addrs, addr)
	}
	s.natsAddr = addrs[1]
	s.testbed, err = startTestbed(ctx, cluster.Options{
		Routers: 1, Hosts: 1, Router: cluster.Spec{Env: s.hostSpec.Env}, Host: s.hostSpec, EtcdAddr: addrs[0], NATSAddr: addrs[1],
	})
	if err == nil && how.typescript {
		if err = s.deploy(ctx, typescriptArena, ""); err != nil {
			err = s.testbed.finish(ctx, err)
		}
	}
	return s, err
}

// addHost starts another host like the first.
func (s *servers) addHost(ctx context.Context) error {
	_, err := s.AddHost(ctx, s.hostSpec)
	return err
}

// processes gives the id of each server, by its part.
func (s *servers) processes() map[string]int {
	parts := map[string]int{"router": s.Routers[0].PID, "host": s.Hosts[0].PID, "etcd": s.stores[0].PID(), "nats": s.stores[1].PID()}
	for part, pid := range childrenOf(s.Hosts[0].PID) {
		for parts[part] != 0 {
			part += "'"
		}
		parts[part] = pid
	}
	return parts
}

func (s *servers) stopStores() error {
	for _, p := range s.stores {
		p.Kill()
	}
	return os.RemoveAll(s.dir)
}

func (s *servers) finish(ctx context.Context, err error) error {
	return errors.Join(s.testbed.finish(ctx, err), s.stopStores())
}

// startColyseus runs a server in bench/colyseus, and returns its address.
func startColyseus(ctx context.Context, file string) (p *child.Process, addr string, err error) {
	if err := installColyseus(ctx); err != nil {
		return nil, "", err
	}
	if addr, err = embedded.FreeAddr("127.0.0.1"); err != nil {
		return nil, "", err
	}
	_, port, _ := net.SplitHostPort(addr)
	p, err = startListening(ctx, addr, child.Spec{
		Command: []string{"node", file, port}, Dir: colyseusDir, Env: append(os.Environ(), "NODE_ENV=production"),
	})
	return p, addr, err
}
