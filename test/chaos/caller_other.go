//go:build !linux

package main

import (
	"errors"
	"net"
)

type sockets struct{}

func (*sockets) caller([]*node, net.Conn) (*node, error) { return nil, errors.ErrUnsupported }
