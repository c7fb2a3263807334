// Package stores runs etcd and NATS JetStream inside the calling process, for
// `roomd dev` and for tests.
//
// Each is one node that is open to all unless it has a Guard, so it listens on loopback only.
// Neither locks its folder: the caller must keep a second one out.
package stores

import (
	"fmt"
	"net"
	"net/netip"
	"time"
)

// startTimeout bounds the wait for a store to serve.
const startTimeout = time.Minute

// Loopback resolves a listen address, and refuses one that another machine
// could reach. "" is a free port of 127.0.0.1.
func Loopback(addr string) (netip.AddrPort, error) {
	if addr == "" {
		addr = "127.0.0.1:0"
	}
	if host, port, err := net.SplitHostPort(addr); err == nil && host == "localhost" {
		addr = net.JoinHostPort("127.0.0.1", port)
	}
	parsed, err := netip.ParseAddrPort(addr)
	if err != nil || !parsed.Addr().IsLoopback() {
		return netip.AddrPort{}, fmt.Errorf("%q is not a loopback address with a port, such as 127.0.0.1:7400", addr)
	}
	return parsed, nil
}
