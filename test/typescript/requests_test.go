//go:build tools && linux

package typescript

import (
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestARoomIsCreatedAPlayerMovedAndACommandSentOnceThroughTheLossOfAHost(t *testing.T) {
	r := newRig(t, 2)
	r.deploy("testdata/travel.ts")
	roomType := probe.Declare(t, r.API, probe.OfGame("travel"))
	town := create(t, r.API, roomType)
	ann, bob := probe.Join(t, r, town, "ann"), probe.Join(t, r, town, "bob")

	ask[string](t, ann, "dig", nil)
	r.hostOf(ann).Kill()
	bob.AwaitResume(client.CauseFailover)
	there := probe.Record(t, cluster.Must(ann.Follow(probe.Context(t), client.JoinOptions{}))(t))

	awaitLog := func(p *probe.Player, want ...string) {
		t.Helper()
		p.AwaitView(strings.Join(want, ", "), func(view *client.View) bool {
			return slices.Equal(slices.Sorted(slices.Values(probe.Get[probe.HookLog](view, "log").Lines)), want)
		})
	}
	awaitLog(there, "came with 25 gold", "made by a room at depth 3", "noted")
	awaitLog(bob, "ann arrived", "ann moved", "heard of 25 gold")
	if got := r.builds("travel")[0].Rooms; got != 2 {
		t.Errorf("the game has %d rooms, want the first and the one that it created", got)
	}
}
