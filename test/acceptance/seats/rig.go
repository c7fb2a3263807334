package seats

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// shared serves the tests that harm no process. Each uses a room type of its own.
var shared *cluster.Cluster

func (suite) SetUp(t *testing.T) {
	shared = cluster.New(t, cluster.Options{Routers: 2, Hosts: 2, Host: probe.Host(t)})
}

// begin makes a test parallel, and bounds all of its calls.
func begin(t *testing.T) context.Context {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*cluster.Timeout)
	t.Cleanup(cancel)
	return ctx
}

// router takes the shared routers in turn.
func router(i int) string { return shared.Routers[i%len(shared.Routers)].GRPC }

func operator(t *testing.T, c *cluster.Cluster) *client.Client {
	t.Helper()
	return probe.Dial(t, c.AdminToken, c.Addrs()...)
}

func newRoom(ctx context.Context, t *testing.T, params probe.Params, options ...probe.Option) string {
	t.Helper()
	return cluster.Must(operator(t, shared).Create(ctx, probe.Declare(t, shared.API, options...), client.CreateOptions{Params: params}))(t).ID
}

// checkSeats has a player see all that the room has done so far, and checks who
// sits there and which joins and leaves the game has seen.
func checkSeats(t *testing.T, p *probe.Player, actors []string, hooks ...string) {
	t.Helper()
	mark := rand.Text()
	p.Do(probe.Put{ID: "mark", Text: mark})
	view := p.AwaitView("its mark", func(v *client.View) bool { return probe.Get[probe.Item](v, "mark").Text == mark })
	seen := slices.DeleteFunc(probe.Hooks(view), func(line string) bool {
		return !strings.HasPrefix(line, "joined") && !strings.HasPrefix(line, "left")
	})
	if !slices.Equal(seen, hooks) {
		t.Errorf("the game saw %q, want %q", seen, hooks)
	}
	cluster.Await(t, func() error {
		if seats := p.Seats(); !slices.EqualFunc(seats, actors, func(s client.Seat, actor string) bool { return s.Actor == actor && !s.InGrace }) {
			return fmt.Errorf("the seats are %+v, want %q, all connected", seats, actors)
		}
		return nil
	})
}
