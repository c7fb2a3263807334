package deploy

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// lossPolicies are replace, wait and close. None may show in a transfer.
var lossPolicies = []probe.Option{func(*roomdv1.RoomType) {}, probe.WaitOnLoss(time.Hour), probe.CloseOnLoss}

// fill starts three hosts, and seats two players in each of its rooms, who prefer different routers.
func (r *rig) fill(rooms int, hostFlags ...string) (players []*probe.Player) {
	for i := range 3 {
		r.addHost(fmt.Sprint("old-", i), "old", hostFlags...)
	}
	backwards := r.Addrs()
	slices.Reverse(backwards)
	for i := range rooms {
		ann := r.play(lossPolicies[i%len(lossPolicies)])
		players = append(players, ann, join(r.t, r, ann.RoomID(), "bob", backwards...))
	}
	return players
}

func (suite) TestEveryHostAndRouterIsReplacedUnderLivePlay(t *testing.T) {
	r := start(t, 2)
	players := r.fill(9, longDeadline)

	for i := range 3 {
		// A small host counts as the most loaded from its first room on, so only its build can draw more.
		r.addHost(fmt.Sprint("new-", i), "adds-a-field", "--max-rooms=20")
		stop(t, r.Host(fmt.Sprint("old-", i)))
		if i < 2 {
			stop(t, r.Routers[i])
			r.addRouter(r.Routers[i].Name)
		}
		for _, p := range players {
			p.CheckLedger()
		}
	}

	seamless := 0
	for _, p := range players {
		moves := checkTransferred(t, p)
		if len(moves) != 1 || p.View().Epoch != 2 {
			t.Errorf("room %s is at epoch %d, want one move\n%s", p.RoomID(), p.View().Epoch, p.EventLog())
		}
		if moves[0].after.tick == moves[0].before.tick+1 {
			seamless++
		}
		if !slices.Contains(probe.Hooks(p.View()), "notice transfer shutdown") {
			t.Errorf("the game of room %s had no notice: %q", p.RoomID(), probe.Hooks(p.View()))
		}
	}
	// A room waits only briefly for its players, so on a busy machine some miss its first ticks.
	t.Logf("%d of %d players saw tick n and then n+1", seamless, len(players))
	if seamless == 0 {
		t.Error("no player saw both sides of a transfer")
	}
}

func (suite) TestDrainingEveryHostAtOnceLosesNothing(t *testing.T) {
	r := start(t, 1)
	players := r.fill(6, "--drain-deadline=1s")
	for _, host := range r.Hosts {
		terminate(t, host.PID)
	}
	for _, host := range r.Hosts {
		cluster.Check(t, host.Wait())
	}
	r.addHost("new", "new")
	for _, p := range players {
		checkTransferred(t, p)
	}
	r.awaitHost("new", ready, players...)
}

func (suite) TestASecondSignalParks(t *testing.T) {
	r := start(t, 1)
	host := r.addHost("a", "old", longDeadline)
	finishing, stuck := r.play(probe.FinishOnDrain, probe.CloseOnLoss), r.play(probe.CloseOnLoss)

	terminate(t, host.PID)
	awaitNotice(t, finishing, client.NoticeClose, "shutdown")
	awaitNotice(t, stuck, client.NoticeTransfer, "shutdown")
	cluster.Check(t, host.Answers(t.Context(), "/readyz", http.StatusServiceUnavailable, ""))
	if r.Undrain(t.Context(), "a") == nil {
		t.Error("a shutdown was undrained")
	}
	checkStays(t, finishing, 1)

	stop(t, host)
	r.addHost("b", "old")
	checkTransferred(t, finishing)
	checkTransferred(t, stuck)
}

func (suite) TestARouterThatStopsTurnsNotReadyAndCostsNoSeat(t *testing.T) {
	r := start(t, 1)
	first, second := r.Routers[0], r.addRouter("lingering", "--stop-delay=1h")
	r.addHost("a", "old")
	ann := r.play(probe.CloseOnGraceEnd)
	bob := join(t, r, ann.RoomID(), "bob", second.GRPC)

	stop(t, first)
	if resumed := probe.Await[client.Resumed](ann); resumed.Cause != client.CauseReconnect {
		t.Errorf("ann resumed after a %s", resumed.Cause)
	}
	cluster.Check(t, second.Answers(t.Context(), "/readyz", http.StatusOK, ""))
	terminate(t, second.PID)
	second.AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "")
	checkStays(t, ann, 1)
	checkStays(t, bob, 1)
}

func (suite) TestRestartingALoneGameUnderDevKeepsTheMatch(t *testing.T) {
	t.Parallel()
	// With this deadline, the process ends only because it sees that its rooms cannot move.
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1"}, HostCommand: []string{hostBinary(t), longDeadline}})
	var players []*probe.Player
	for _, policy := range lossPolicies {
		players = append(players, join(t, d, create(t, d.API, policy), "ann"))
	}
	terminate(t, cluster.Must(d.File())(t).Hosts[0].PID)
	for _, p := range players {
		checkTransferred(t, p)
	}

	// An interrupt also keeps a match that a drain would let finish.
	finishing := join(t, d, create(t, d.API, probe.FinishOnDrain, probe.CloseOnLoss), "ann")
	second := cluster.Must(d.HostOf(t.Context(), finishing.RoomID()))(t).GetPid()
	cluster.Check(t, cluster.Signal(int(second), os.Interrupt))
	for _, p := range append([]*probe.Player{finishing}, players...) {
		checkTransferred(t, p)
	}
}
