package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/peers"
)

// FreePeers returns three machines on loopback for --peers, in order, with ports that are the test's own.
func FreePeers(t testing.TB) (list []string) {
	t.Helper()
	// These are below the ports of embedded.FreeAddr and the system, and clear of roomd's defaults.
	const first, blocks, block = 2000, 170, peers.Count * peers.Ports
	for range blocks {
		base := first + block*rand.IntN(blocks)
		// As for FreeAddr, the UDP twin keeps other tests away.
		marker, err := net.ListenPacket("udp", fmt.Sprint("127.0.0.1:", base))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = marker.Close() })
		if allFree(base, block) {
			for i := range peers.Count {
				list = append(list, fmt.Sprint("127.0.0.1:", base+i*peers.Ports))
			}
			return list
		}
	}
	t.Fatal("there are no free ports for three machines")
	return nil
}

func allFree(first, count int) bool {
	for port := first; port < first+count; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil || listener.Close() != nil {
			return false
		}
	}
	return true
}

// NewPeer prepares `roomd serve` as machine i of the list, with an empty folder. Restart starts
// it, and returns once the other machines have let it become ready. It ends with the test.
func NewPeer(t testing.TB, list []string, i int, options DevOptions) *Dev {
	d := &Dev{Dir: t.TempDir(), Options: options}
	d.Options.Serve = true
	d.JoinPeers(list, i)
	closeWith(t, d.Logs, d.Close)
	return d
}

// PeerSecret is the secret of the machines that JoinPeers sets up.
const PeerSecret = "a secret of more than thirty-two characters"

// JoinPeers has the next Restart run it as machine i of the list.
func (d *Dev) JoinPeers(list []string, i int) {
	d.Options.Flags = append([]string{"--peers=" + strings.Join(list, ","), "--self=" + list[i]}, d.Options.Flags...)
	d.Options.Env = append([]string{"ROOMD_SECRET=" + PeerSecret}, d.Options.Env...)
}

// RestartAll starts machines together, since none becomes ready alone.
func RestartAll(t testing.TB, machines ...*Dev) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan error, len(machines))
	for _, d := range machines {
		go func() { results <- d.Restart(ctx) }()
	}
	var failure error
	for range machines {
		if failure = errors.Join(failure, <-results); failure != nil {
			cancel() // the others may be waiting for that one
		}
	}
	Check(t, failure)
}
