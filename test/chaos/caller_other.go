//go:build !linux

package main

import (
	"errors"
	"net"
)

func callerAmong([]*node, net.Conn) (*node, error) { return nil, errors.ErrUnsupported }
