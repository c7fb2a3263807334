package api

import (
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// Tests share these, and keep apart by room types and actors of their own.
var (
	dev    *cluster.Dev
	shared *cluster.Cluster // one router, so that a test reads its own writes
)

func (suite) SetUp(t *testing.T) {
	dev = cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=2", "--routers=1"}})
	shared = cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
}
