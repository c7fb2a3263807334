package process

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

// Addresses normalizes a list as people type it: "a, b,".
func Addresses(list []string) (addrs []string) {
	for _, addr := range list {
		if addr = strings.TrimSpace(addr); addr != "" {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// Routers normalizes and checks the value of --addr.
func Routers(list []string) ([]string, error) {
	addrs := Addresses(list)
	for _, addr := range addrs {
		_, port, _ := net.SplitHostPort(addr)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.Contains(addr, "/") {
			return nil, fmt.Errorf("--addr %q is not a router's gRPC address: write HOST:PORT", addr)
		}
	}
	return addrs, nil
}

// Listen listens on the address that a flag gave.
func Listen(flag, addr string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return nil, fmt.Errorf("%s %q is not an address: write HOST:PORT, such as 127.0.0.1:7400", flag, addr)
	}
	listener, err := net.Listen("tcp", addr)
	const windowsAddrInUse = syscall.Errno(10048)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, windowsAddrInUse) {
		return nil, fmt.Errorf("listen on %s: the port is already in use: stop what holds it, or choose another with %s (port 0 picks a free one)", addr, flag)
	}
	if errors.Is(err, syscall.EACCES) {
		return nil, fmt.Errorf("listen on %s: this user may not use a port below 1024: run under the unit from `roomd serve --print-unit`, which may, or choose another with %s", addr, flag)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", flag, addr, err)
	}
	return listener, nil
}
