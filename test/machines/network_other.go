//go:build !linux

package machines

import (
	"errors"
	"os"
)

var errLinuxOnly = errors.New("network namespaces need Linux")

// Isolate fails on this system.
func Isolate() error { return errLinuxOnly }

// Available says why this computer cannot run the machines.
func Available() error { return errLinuxOnly }

func newNamespace() (*os.File, error) { return nil, errLinuxOnly }
