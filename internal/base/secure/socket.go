package secure

import (
	"net"
	"strings"
)

// SocketScheme begins the address of a Unix socket. In a private folder, only its owner can reach one.
const SocketScheme = "unix://"

// Socket returns the path of a Unix socket, if addr names one.
func Socket(addr string) (path string, ok bool) { return strings.CutPrefix(addr, SocketScheme) }

// Address is how to dial a listener.
func Address(addr net.Addr) string {
	if addr.Network() == "unix" {
		return SocketScheme + addr.String()
	}
	return addr.String()
}

// Network splits an address into the two arguments of a dial.
func Network(addr string) (network, address string) {
	if path, ok := Socket(addr); ok {
		return "unix", path
	}
	return "tcp", addr
}
