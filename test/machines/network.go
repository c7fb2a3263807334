package machines

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	ownNamespace = "/proc/thread-self/ns/net"
	// outerVariable holds the namespace that Isolate left.
	outerVariable = "MACHINES_OUTER_NETWORK"
	// Machines are numbered from 1, and players have this number.
	players = 100
)

func isolated() bool {
	own, err := os.Readlink(ownNamespace)
	outer := os.Getenv(outerVariable)
	return err == nil && strings.HasPrefix(outer, "net:") && own != outer
}

// PlayersIP is the address at which the machines reach the calling program.
func PlayersIP() string { return ipOf(players) }

func ipOf(number int) string  { return fmt.Sprintf("10.74.0.%d", number) }
func macOf(number int) string { return fmt.Sprintf("02:00:00:00:00:%02x", number) }

// ip runs lines of ip(8), behind a wrapper if there is one.
func ip(wrapper []string, lines ...string) error {
	command := slices.Concat(wrapper, []string{"ip", "-batch", "-"})
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("run ip %q: %w: %s", lines, err, out)
	}
	return nil
}

// bringUp gives a device its address. Its neighbours are fixed, or else a failed
// look-up would report a machine that is cut off, which across a router nothing does.
// A packet that arrives meanwhile may already have begun such a look-up.
func bringUp(device string, number int) []string {
	lines := []string{
		"link set lo up",
		fmt.Sprintf("link set %s address %s up", device, macOf(number)),
		fmt.Sprintf("address add %s/24 dev %s", ipOf(number), device),
	}
	for _, other := range []int{1, 2, 3, players} {
		if other != number {
			lines = append(lines, fmt.Sprintf("neighbour replace %s lladdr %s dev %s nud permanent", ipOf(other), macOf(other), device))
		}
	}
	return lines
}

func addBridge() error {
	if !isolated() {
		return errors.New("start machines: call machines.Isolate first")
	}
	return ip(nil, append([]string{"link add switch type bridge"}, bringUp("switch", players)...)...)
}

func removeBridge() error { return ip(nil, "link delete switch") }

// port is a machine's place on the bridge.
type port struct {
	number    int
	namespace *os.File
}

func (p *port) device() string { return fmt.Sprint("port", p.number) }

func (p *port) path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), p.namespace.Fd()) }

// inside is a wrapper that runs a command on the machine, as the same process.
func (p *port) inside() []string { return []string{"nsenter", "--net=" + p.path(), "--"} }

func (p *port) plug() (err error) {
	if p.namespace, err = newNamespace(); err != nil {
		return fmt.Errorf("make a network namespace: %w", err)
	}
	err = ip(nil, fmt.Sprintf("link add %s type veth peer name eth0 netns %s", p.device(), p.path()), "link set "+p.device()+" master switch up")
	return errors.Join(err, ip(p.inside(), bringUp("eth0", p.number)...))
}

// unplug discards the namespace, and with it whatever its sockets had yet to send.
func (p *port) unplug() error {
	if p.namespace == nil {
		return nil
	}
	err := errors.Join(ip(nil, "link delete "+p.device()), p.namespace.Close())
	p.namespace = nil
	return err
}

// Cut drops all traffic to and from the machine, and tells neither end. Its processes run on.
func (p *port) Cut() error { return ip(nil, "link set "+p.device()+" nomaster") }

// Restore undoes Cut.
func (p *port) Restore() error { return ip(nil, "link set "+p.device()+" master switch") }
