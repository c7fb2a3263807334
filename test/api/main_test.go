// Package api_test checks the command line and the gRPC API against real processes.
package api_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

// Tests share these, and keep apart by room types and actors of their own.
var (
	dev    *cluster.Dev
	shared *cluster.Cluster // one router, so that a test reads its own writes
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	ctx := context.Background()
	if dev, err = cluster.StartDev(ctx, cluster.DevOptions{Flags: []string{"--hosts=2", "--routers=1"}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dev.Close()) }()
	host, err := cluster.Build("./test/probe/host")
	if err != nil {
		return err
	}
	if shared, err = cluster.Start(ctx, cluster.Options{Routers: 1, Hosts: 1, Host: cluster.Spec{Binary: host}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shared.Close()) }()
	if m.Run() != 0 {
		return fmt.Errorf("logs of the shared clusters:\n%s\n%s", dev.Logs(), shared.Logs())
	}
	return nil
}
