package embedded

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"syscall"
	"time"
)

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

// Systems take ports for outgoing connections and for port 0 from 32768 up.
const firstPort, lastPort = 10_000, 32_767

// handedOut holds the UDP twin of each port that FreeAddr has returned. That
// keeps it from being handed out again, by this process or another.
var handedOut sync.Map

// FreeAddr finds a free port of ip for a server that will stop and come back.
// The system never gives that port away by itself, as it could one from port 0.
func FreeAddr(ip string) (string, error) {
	var err error
	for range 100 {
		addr := net.JoinHostPort(ip, fmt.Sprint(firstPort+rand.IntN(lastPort-firstPort+1)))
		var marker net.PacketConn
		if marker, err = net.ListenPacket("udp", addr); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", addr); err == nil {
			handedOut.Store(addr, marker)
			defer awaitRelease(addr)
			return addr, listener.Close()
		}
		_ = marker.Close()
	}
	return "", fmt.Errorf("find a free port on %s: %w", ip, err)
}

// awaitRelease waits until a listener that has been closed is gone. A child that this
// process is starting shares all of its sockets, from the fork until the exec.
func awaitRelease(addr string) {
	if runtime.GOOS == "windows" {
		return // it has no fork, and is slow to refuse
	}
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		conn, err := net.DialTimeout("tcp", addr, time.Second)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return
		} else if err == nil {
			_ = conn.Close()
		}
	}
}
