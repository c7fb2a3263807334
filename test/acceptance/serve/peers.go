//go:build unix

package serve

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// three is a cluster of three machines, whose routers keep their addresses.
type three struct {
	list, routers []string
	machines      []*cluster.Dev
}

type listedPeer struct {
	Name, Address, State   string
	EtcdLeader, Supervisor bool
	Streams                []string
}

// await waits until a machine lists the three in these states, with one leader for each thing.
func (c *three) await(t *testing.T, on int, states ...string) (listed []listedPeer) {
	t.Helper()
	cluster.Await(t, func() error {
		out, err := c.machines[on].Run(t.Context(), "peers", "--json")
		if listed = nil; err == nil {
			err = json.Unmarshal([]byte(out), &listed)
		}
		if err == nil && (!slices.EqualFunc(listed, states, func(p listedPeer, state string) bool { return p.State == state }) ||
			strings.Count(out, `"etcdLeader":true`) != 1 || strings.Count(out, `"supervisor":true`) != 1 || strings.Count(out, `"ROOMD_ROOMS"`) != 1) {
			err = fmt.Errorf("want the states %v, and have %s", states, out)
		}
		return err
	})
	return listed
}

// machineOf finds the machine that runs a room, by its host's name.
func (c *three) machineOf(t *testing.T, player *probe.Player) int {
	t.Helper()
	host := cluster.Must(c.machines[0].HostOf(t.Context(), player.RoomID()))(t).GetName()
	i := slices.IndexFunc(c.list, func(peer string) bool { return strings.HasPrefix(host, strings.Replace(peer, ":", "-", 1)+"-host-") })
	if i < 0 {
		t.Fatalf("the name %s shows no machine of %v", host, c.list)
	}
	return i
}

// One cluster serves every check, since each start of a machine costs a second of CPU.
func (suite) TestOneMachineGrowsIntoThreeOfWhichAnyCanBeLost(t *testing.T) {
	t.Parallel()
	c := &three{list: cluster.FreePeers(t)}
	options := func() cluster.DevOptions {
		c.routers = append(c.routers, cluster.Must(embedded.FreeAddr("127.0.0.1"))(t))
		return cluster.DevOptions{Serve: true, Flags: []string{"--grpc=" + c.routers[len(c.routers)-1]}, HostCommand: []string{probe.Host(t).Binary}}
	}
	// The machine with the data is not the first of the list, which would found a cluster of empty ones.
	first, single, third := cluster.NewPeer(t, c.list, 0, options()), cluster.NewDev(t, options()), cluster.NewPeer(t, c.list, 2, options())
	c.machines = []*cluster.Dev{first, single, third}
	backend := cluster.Must(single.Token(auth.Claims{Scope: auth.Backend}))(t)
	ann := probe.Join(t, single, create(t, single, probe.Grace(time.Hour)), "ann", c.routers...)
	bob := probe.Join(t, single, create(t, single, probe.Grace(time.Hour), probe.FinishOnDrain, probe.CloseOnLoss), "bob", c.routers...)
	ann.KeepCounting(50 * time.Millisecond)
	paid := []probe.Payout{probe.Ask[probe.Payout](ann, probe.Pay{})}
	playOn := func() {
		t.Helper()
		paid = append(paid, probe.Ask[probe.Payout](ann, probe.Pay{}))
		ann.CheckLedger()
	}

	cluster.Check(t, single.Stop())
	single.JoinPeers(c.list, 1)
	cluster.RestartAll(t, c.machines...)
	playOn()
	bob.CheckLedger()
	c.await(t, 0, "up", "up", "up")
	c.checkStrangers(t)

	// A machine that is stopped hands over even a room that any loss would close.
	stopped := c.machineOf(t, bob)
	second, last := (stopped+1)%3, (stopped+2)%3
	cluster.Check(t, c.machines[stopped].Stop())
	bob.CheckLedger()
	// The second to stop takes the majority with it, so the last saves its rooms too.
	cluster.Check(t, c.machines[second].Stop())
	c.machines[last].AwaitLog(t, "This machine has stopped its rooms")
	cluster.RestartAll(t, c.machines[stopped], c.machines[second])
	bob.CheckLedger()
	bob.Do(probe.Close{})
	c.await(t, stopped, "up", "up", "up")

	// The machine of ann's room dies, and an empty one takes its place.
	lost := c.machineOf(t, ann)
	c.machines[lost].CutPower(t)
	playOn()
	cluster.Check(t, os.RemoveAll(c.machines[lost].Dir))
	cluster.RestartAll(t, c.machines[lost])
	listed := c.await(t, lost, "up", "up", "up")

	// Another dies, the streams' leader if it can be, so that the new machine's copies and vote are needed.
	next := slices.IndexFunc(listed, func(p listedPeer) bool { return slices.Contains(p.Streams, "ROOMD_ROOMS") })
	if next == lost {
		next = (lost + 1) % 3
	}
	c.machines[next].CutPower(t)
	playOn()
	states := []string{"up", "up", "up"}
	states[next] = "down"
	c.await(t, lost, states...)
	cluster.RestartAll(t, c.machines[next])
	playOn()
	wantPayouts(t, backend, paid, c.routers[lost])

	for _, d := range c.machines {
		cluster.Check(t, d.Signal(syscall.SIGTERM))
	}
	for _, d := range c.machines {
		cluster.Check(t, d.Wait())
		if logs := d.Logs(); strings.Contains(logs, "lost_writes") || strings.Contains(logs, "sync_unverified") || strings.Contains(logs, cluster.PeerSecret) {
			t.Errorf("the stores were doubted, or the secret was shown:\n%s", logs)
		}
	}

	// What is left after two of three are gone for good: one folder, which cannot run alone but can be backed up.
	survivor, file := c.machines[lost], filepath.Join(t.TempDir(), "backup")
	_, err := survivor.Run(t.Context(), "serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0")
	wantError(t, err, "cannot run alone: run roomd serve with --peers "+c.list[0])
	cluster.Must(survivor.Run(t.Context(), "backup", "--keys", file))(t)
	_, err = survivor.Run(t.Context(), "restore", file)
	wantError(t, err, "cannot run alone")
	cluster.Check(t, os.RemoveAll(survivor.Dir))
	cluster.Must(survivor.Run(t.Context(), "restore", file))(t)
	survivor.Options.Flags = []string{"--grpc=" + c.routers[lost]}
	cluster.RestartAll(t, survivor)
	wantPayouts(t, backend, paid, c.routers[lost])
	if room := cluster.Must(survivor.Run(t.Context(), "rooms", "list"))(t); !strings.Contains(room, ann.RoomID()) {
		t.Errorf("the restored rooms are:\n%s", room)
	}
}

// wantPayouts reads the events from their start, up to the last of those wanted.
func wantPayouts(t *testing.T, token string, want []probe.Payout, router string) {
	t.Helper()
	var got []probe.Payout
	for event, err := range probe.Dial(t, token, router).Events(probe.Context(t), client.EventsOptions{}) {
		var payout probe.Payout
		if cluster.Check(t, err); event.Ending != nil {
			continue
		}
		if cluster.Check(t, event.Body.Decode(&payout)); !slices.Contains(got, payout) {
			got = append(got, payout)
		}
		if payout == want[len(want)-1] {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the events are %v, and the durable answers were %v", got, want)
	}
}

// checkStrangers dials the ports that the first machine has open to the others: its own, the stores' and two hosts'.
func (c *three) checkStrangers(t *testing.T) {
	other := t.TempDir()
	secret := cluster.Must(secure.NewSecret(cluster.PeerSecret + "?"))(t)
	cluster.Check(t, cluster.Must(secret.Authority("peers"))(t).Issue(other, secure.LinkName))
	certificate := cluster.Must(tls.LoadX509KeyPair(filepath.Join(other, secure.CertFile), filepath.Join(other, secure.KeyFile)))(t)
	own := cluster.Must(peers.Parse(c.list[0]))(t)
	for port := own.Port; port < own.Port+5; port++ {
		for who, certificates := range map[string][]tls.Certificate{"no certificate": nil, "another secret": {certificate}} {
			config := &tls.Config{InsecureSkipVerify: true, Certificates: certificates, NextProtos: []string{"h2", "http/1.1", "nats"}}
			conn := tls.Client(dial(t, port), config)
			// In TLS 1.3 the refusal comes after the client's part of the handshake.
			if got, err := io.ReadAll(conn); len(got) > 0 || err == nil || !strings.Contains(err.Error(), "remote error: tls:") {
				t.Errorf("with %s, port %d gives %q and the error %v", who, port, got, err)
			}
		}
		conn := dial(t, port)
		_, _ = io.WriteString(conn, "POST /key HTTP/1.0\r\n\r\n")
		if got, _ := io.ReadAll(conn); len(got) > 0 && !strings.Contains(string(got), "HTTP request to an HTTPS server") && !strings.HasPrefix(string(got), "-ERR") {
			t.Errorf("without TLS, port %d gives %q", port, got)
		}
	}
	for _, host := range cluster.Must(c.machines[0].File())(t).Hosts {
		// Only Linux has this file.
		if variables, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", host.PID)); strings.Contains(string(variables), cluster.PeerSecret) {
			t.Errorf("%s has the secret among its variables", host.Name)
		}
	}
}

func dial(t *testing.T, port int) net.Conn {
	conn := cluster.Must(net.Dial("tcp", fmt.Sprint("127.0.0.1:", port)))(t)
	t.Cleanup(func() { _ = conn.Close() })
	cluster.Check(t, conn.SetDeadline(time.Now().Add(cluster.Timeout)))
	return conn
}
