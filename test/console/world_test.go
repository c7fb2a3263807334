//go:build tools

package console_test

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestARoomsPageSaysWhoSeesWhat(t *testing.T) {
	t.Parallel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	room := cluster.Must(probe.Dial(t, c.AdminToken, c.Addrs()...).Create(t.Context(), probe.Declare(t, c.API, probe.InWorld), client.CreateOptions{}))(t)
	probe.Join(t, c, room.ID, "ann")
	probe.Join(t, c, room.ID, markup)
	p := signIn(t, "http://"+c.Routers[0].HTTP+"/console/#/rooms/"+room.ID, c.AdminToken)
	p.shows("#seats", "100 around agent/ann, group team/ann")
	for _, words := range []string{"everyone in range", "group team/ann in range", "Secret (private)"} {
		p.shows("#state", words)
	}
	p.showsMarkupAsText("#seats")
	p.screenshotBothWidths("world")
}
