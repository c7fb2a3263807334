package machines

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/test/cluster"
)

const domain = "play.test"

// Options are the same for each machine.
type Options struct {
	// Flags go to `roomd serve`.
	Flags []string
	Env   []string
	// HostCommand goes after "--".
	HostCommand []string
}

// Cluster is three machines. A program has one at a time.
type Cluster struct {
	Machines []*Machine
	// TLS is for dialling any router.
	TLS        *tls.Config
	AdminToken string

	options Options
	dir     string
}

// Machine is a network namespace, a data folder and a `roomd serve`. Use it from one goroutine at a time.
type Machine struct {
	port
	// Name is its IP address, and begins the names of its router and hosts.
	Name string
	// GRPC and HTTP are its router's addresses.
	GRPC, HTTP string
	Dir        string

	cluster *Cluster
	runs    []*cluster.Process
	newest  atomic.Pointer[cluster.Process]
}

// Start returns once all three machines are up. The caller closes the cluster.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	if err := addBridge(); err != nil {
		return nil, err
	}
	c := &Cluster{options: options}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("start three machines: %w\n%s", err, c.Logs()), c.Close())
		}
	}()
	if c.dir, err = os.MkdirTemp("", "roomd-machines-"); err != nil {
		return nil, err
	}
	public, err := cluster.NewCertificates(filepath.Join(c.dir, "public"), domain)
	if err != nil {
		return nil, err
	}
	if c.TLS, err = secure.Client(true, public.CAFile()); err != nil {
		return nil, err
	}
	c.TLS.ServerName = domain
	if err := os.WriteFile(filepath.Join(c.dir, "secret"), []byte(rand.Text()+rand.Text()), 0o600); err != nil {
		return nil, err
	}
	for number := 1; number <= 3; number++ {
		name := ipOf(number)
		c.Machines = append(c.Machines, &Machine{
			port: port{number: number}, Name: name, GRPC: net.JoinHostPort(name, "7400"), HTTP: net.JoinHostPort(name, "443"),
			Dir: filepath.Join(c.dir, fmt.Sprint(number)), cluster: c,
		})
	}
	group, starting := errgroup.WithContext(ctx)
	for _, m := range c.Machines {
		group.Go(func() error { return m.Restart(starting) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	file, err := c.Machines[0].File()
	c.AdminToken = file.AdminToken
	return c, errors.Join(err, c.AwaitUp(ctx))
}

// Addrs lists the routers' gRPC addresses.
func (c *Cluster) Addrs() (addrs []string) {
	for _, m := range c.Machines {
		addrs = append(addrs, m.GRPC)
	}
	return addrs
}

// Logs is what every run on every machine has printed.
func (c *Cluster) Logs() string {
	var all strings.Builder
	for _, m := range c.Machines {
		for _, run := range m.runs {
			fmt.Fprintf(&all, "--- %s (pid %d)\n%s", m.Name, run.PID, run.Log())
		}
	}
	return all.String()
}

// Close kills the machines, and removes their folders.
func (c *Cluster) Close() (err error) {
	for _, m := range c.Machines {
		err = errors.Join(err, m.Kill())
	}
	return errors.Join(err, removeBridge(), os.RemoveAll(c.dir))
}

// File reads the machine's dev.json. The stores in it are Unix sockets, which can be reached even while it is cut off.
func (m *Machine) File() (devfile.File, error) { return devfile.Read(m.Dir) }

// Serve is the newest run of `roomd serve`. Any goroutine may call it.
func (m *Machine) Serve() *cluster.Process { return m.newest.Load() }

// PID finds the machine's router or one of its hosts by name, and is 0 unless that is up. Any goroutine may call it.
func (m *Machine) PID(name string) int {
	file, _ := m.File()
	host, _ := file.Host(name)
	pid := host.PID
	if name == m.Name+"-router-1" && len(file.Routers) > 0 {
		pid = file.Routers[0].PID
	}
	// A killed run leaves its file behind, with ids that other programs may have by now.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", m.Serve().PID)) {
		return 0
	}
	return pid
}

// Kill ends every process of the machine, and no peer is told. What they had written stays, synced or not.
func (m *Machine) Kill() error {
	err := m.unplug()
	if serve := m.Serve(); serve != nil {
		serve.Kill() // its router and hosts die with it
	}
	return err
}

// Freeze stops the machine's processes until it is killed. After Cut, that changes
// nothing for the others, except that it no longer takes their share of the cores.
func (m *Machine) Freeze() error {
	file, err := m.File()
	err = errors.Join(err, m.runs[len(m.runs)-1].Freeze())
	for _, router := range file.Routers {
		err = errors.Join(err, cluster.Freeze(router.PID))
	}
	for _, host := range file.Hosts {
		err = errors.Join(err, cluster.Freeze(host.PID))
	}
	return err
}

// Restart kills the machine if it runs, starts it on its folder, and waits until it serves, which needs one other machine.
func (m *Machine) Restart(ctx context.Context) error {
	c := m.cluster
	roomd, err := cluster.Build("./cmd/roomd")
	if err = errors.Join(err, m.Kill(), m.plug()); err != nil {
		return err
	}
	command := slices.Concat(m.inside(), []string{
		roomd, "serve", "--data-dir", m.Dir, "--peers", ipOf(1) + "," + ipOf(2) + "," + ipOf(3), "--secret-file", filepath.Join(c.dir, "secret"),
		// All players have one address.
		"--domain", domain, "--tls-dir", filepath.Join(c.dir, "public"), "--address-limits=off",
	}, c.options.Flags)
	if len(c.options.HostCommand) > 0 {
		command = slices.Concat(command, []string{"--"}, c.options.HostCommand)
	}
	stale, _ := m.File()
	run, err := cluster.StartProgram(m.Name, command, c.options.Env)
	if err != nil {
		return err
	}
	m.runs = append(m.runs, run)
	m.newest.Store(run)
	_, err = run.AwaitDevFile(ctx, m.Dir, stale)
	return err
}

// Replace is Restart with an empty folder.
func (m *Machine) Replace(ctx context.Context) error {
	if err := m.Kill(); err != nil {
		return err
	}
	// A child that is dying may still write there.
	if err := cluster.Eventually(ctx, func() error { return os.RemoveAll(m.Dir) }); err != nil {
		return err
	}
	return m.Restart(ctx)
}

// Run runs a roomd command on the machine, and returns its standard output.
func (m *Machine) Run(ctx context.Context, args ...string) (string, error) {
	if m.namespace == nil {
		return "", fmt.Errorf("run roomd on %s: the machine is off", m.Name)
	}
	return cluster.RunBehind(ctx, m.inside(), append([]string{"--data-dir", m.Dir}, args...)...)
}

// Rooms gives the machine of each room that has a host, as this one sees it.
func (m *Machine) Rooms(ctx context.Context) (map[string]*Machine, error) {
	out, err := m.Run(ctx, "hosts", "list", "--json")
	if err != nil {
		return nil, err
	}
	var hosts []struct {
		Name  string
		Rooms []string
	}
	err = json.Unmarshal([]byte(out), &hosts)
	rooms := map[string]*Machine{}
	for _, host := range hosts {
		for _, owner := range m.cluster.Machines {
			if !strings.HasPrefix(host.Name, owner.Name+"-") {
				continue
			}
			for _, id := range host.Rooms {
				rooms[id] = owner
			}
		}
	}
	return rooms, err
}
