//go:build !linux

package sweep

import (
	"io"
	"net"
	"os"
)

// Listener returns its argument.
func Listener(inner net.Listener) net.Listener { return inner }

// Direct returns its argument.
func Direct(conn net.Conn) net.Conn { return conn }

// DirectPipe changes nothing here.
func DirectPipe(end *os.File) io.ReadWriter { return end }
