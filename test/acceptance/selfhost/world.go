package selfhost

import (
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestRangeGroupsAndOwnersOutliveAHostAndAServer(t *testing.T) {
	r := start(t, server, small)
	first, ann := r.play(shortGrace, probe.InWorld, probe.DurabilitySeen)
	probe.Join(t, r, r.room, "bob")
	check := func() {
		t.Helper()
		ann.AwaitView("her team and bob's agent", func(v *client.View) bool {
			_, team := v.Get("team/ann")
			_, bob := v.Get("agent/bob")
			return team && bob
		})
		for _, update := range probe.Seen[client.Updated](ann) {
			_, far := update.View.Get("far/ann")
			_, team := update.View.Get("team/bob")
			if secret := probe.Get[struct{ Secret string }](update.View, "agent/bob").Secret; far || team || secret != "" {
				t.Fatalf("at tick %d, ann sees what is far: %v, bob's team: %v, and his secret %q", update.View.Tick, far, team, secret)
			}
		}
	}
	check()

	lost := r.Hosts[0]
	cluster.Must(r.AddHost(t.Context(), cluster.Spec{}))(t)
	lost.Kill()
	ann.AwaitResume(client.CauseFailover)
	check()

	r.addAuthority("second")
	first.Kill()
	ann.AwaitResume(client.CauseFailover)
	check()
}
