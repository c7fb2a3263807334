//go:build !linux

package sweep

import "net"

// Listener returns its argument.
func Listener(inner net.Listener) net.Listener { return inner }

// Direct returns its argument.
func Direct(conn net.Conn) net.Conn { return conn }
