package failover

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// supervisorFirst lists the routers, beginning with one that was elected.
func (r *rig) supervisorFirst() []*cluster.Process {
	r.t.Helper()
	var i int
	cluster.Await(r.t, func() error {
		if i = slices.IndexFunc(r.Routers, func(p *cluster.Process) bool { return strings.Contains(p.Log(), "elected supervisor") }); i < 0 {
			return errors.New("no router has logged that it was elected")
		}
		return nil
	})
	return slices.Concat(r.Routers[i:], r.Routers[:i])
}

func awaitReconnect(p *probe.Player) {
	probe.Await(p, func(e client.Resumed) bool { return e.Cause == client.CauseReconnect })
}

func (suite) TestPlayersOfAKilledRouterResumeThroughAnother(t *testing.T) {
	r := start(t, cluster.Options{Routers: 3, Hosts: 1})
	routers := r.supervisorFirst()
	supervisor, other, last := routers[0], routers[1], routers[2]
	id := create(t, r.API, r.admin, probe.CloseOnLoss)
	// A drop that is over within a tick is not announced, so each next router is kept shut for a while.
	gates := []*cluster.Proxy{cluster.NewProxy(t, supervisor.GRPC), cluster.NewProxy(t, last.GRPC)}
	for _, gate := range gates {
		gate.Cut()
	}
	ann := r.join(id, "ann", other.GRPC, gates[0].Addr(), gates[1].Addr())
	bob := r.join(id, "bob", last.GRPC)
	ann.KeepCounting(10 * time.Millisecond)

	for i, router := range []*cluster.Process{other, supervisor} {
		ann.CheckLedger()
		router.Kill()
		probe.Await(bob, func(e client.GraceStarted) bool { return e.Actor == "ann" })
		gates[i].Heal()
		awaitReconnect(ann)
		probe.Await(bob, func(e client.GraceEnded) bool { return e.Actor == "ann" && e.Returned })
	}
	// Only a supervisor places a room.
	r.play()
	checkUnmoved(t, ann)
	checkSeats(t, bob, "ann", "bob")
}

func (suite) TestARoomOutlivesItsHostAndTheSupervisorAtOnce(t *testing.T) {
	t.Parallel()
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			r := start(t, cluster.Options{Routers: 2, Hosts: 1})
			routers := r.supervisorFirst()
			id := create(t, r.API, r.admin)
			players := []*probe.Player{r.join(id, "ann", routers[0].GRPC, routers[1].GRPC), r.join(id, "bob", routers[1].GRPC)}
			r.addHost("host-2")
			for _, p := range players {
				p.KeepCounting(20 * time.Millisecond)
				p.CheckLedger()
			}
			f.inject(t, routers[0])
			r.Host("host-1").Kill()

			for _, p := range players {
				p.AwaitResume(client.CauseFailover)
			}
			if f.thaws {
				// It still believes that it is the supervisor.
				cluster.Check(t, routers[0].Thaw())
				r.join(id, "cat", routers[0].GRPC).CheckLedger()
			} else {
				r.join(id, "cat").CheckLedger()
			}
			for _, p := range players {
				p.CheckLedger()
				checkSeats(t, p, "ann", "bob", "cat")
			}
		})
	}
}
