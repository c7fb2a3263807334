//go:build unix

package dev

import (
	"syscall"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

func (suite) TestRoutersAndHostsRunAsProcesses(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: cluster.Spec{Flags: []string{"--drain-deadline=1s"}}})
	created := cluster.Must(c.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: "tally"}))(t)
	if host := cluster.Must(c.HostOf(ctx, created.GetRoom().GetId()))(t); host != c.Host("host-1") {
		t.Errorf("the room is on %s", host.Name)
	}

	_, err := c.AddRouter(ctx, cluster.Spec{Flags: []string{"--grpc", c.Routers[0].GRPC}})
	wantError(t, err, "already in use")
	_, err = c.AddHost(ctx, cluster.Spec{Flags: []string{"--key-file=no-such-key"}})
	wantError(t, err, "read the cluster key")

	for _, p := range []*cluster.Process{c.Routers[0], c.Hosts[0]} {
		cluster.Check(t, p.Signal(syscall.SIGTERM))
		cluster.Check(t, p.Wait())
	}
	if again := cluster.Must(c.AddRouter(ctx, cluster.Spec{Name: "router-1"}))(t); again.GRPC != c.Routers[0].GRPC {
		t.Errorf("router-1 moved from %s to %s", c.Routers[0].GRPC, again.GRPC)
	}
	cluster.Must(c.Rooms.GetRoom(ctx, &roomdv1.GetRoomRequest{Id: created.GetRoom().GetId()}))(t)
}
