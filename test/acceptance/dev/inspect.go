//go:build unix

package dev

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// breakpoint outlasts a host's lease, a link's silence and the limit on a turn.
const breakpoint = 6 * time.Second

func create(t *testing.T, d *cluster.Dev, options ...probe.Option) string {
	t.Helper()
	return cluster.Must(d.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: probe.Declare(t, d.API, options...)}))(t).GetRoom().GetId()
}

func wantUndisturbed(t *testing.T, p *probe.Player) {
	t.Helper()
	p.CheckLedger()
	if len(probe.Seen[client.Resumed](p))+len(probe.Seen[client.Recovering](p))+len(probe.Seen[client.GraceStarted](p)) > 0 {
		t.Errorf("the match was disturbed:\n%s", p.EventLog())
	}
}

func awaitHostCount(t *testing.T, d *cluster.Dev, n int) {
	t.Helper()
	cluster.Await(t, func() error {
		listed, err := d.Operator.ListHosts(t.Context(), &roomdv1.ListHostsRequest{})
		if err == nil && len(listed.GetHosts()) != n {
			return fmt.Errorf("the hosts are %v", listed.GetHosts())
		}
		return err
	})
}

func (suite) TestInspectWaitsForAStoppedHostButNotForADeadOne(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--inspect"}, HostCommand: []string{probe.Host(t).Binary}})
	hosts := cluster.Must(d.File())(t).Hosts
	if len(hosts) != 1 {
		t.Fatalf("dev.json has hosts %v, want one", hosts)
	}
	d.AwaitLog(t, fmt.Sprint("dlv attach ", hosts[0].PID))
	var players []*probe.Player
	for _, option := range []probe.Option{probe.DurabilitySeen, probe.CloseOnLoss, probe.WaitOnLoss(time.Second), probe.TickRate(0)} {
		id := create(t, d, option, probe.Grace(time.Second), probe.CloseOnGraceEnd, probe.MaxUnprotected(time.Second))
		players = append(players, probe.Join(t, d, id, "ann"))
	}
	// This room has nothing to wake for until it closes.
	empty := create(t, d, probe.TickRate(0), probe.SnapshotInterval(time.Minute), probe.EmptyTimeout(3*time.Second))

	cluster.Check(t, cluster.Freeze(hosts[0].PID))
	for _, p := range players {
		cluster.Check(t, p.Count(300)) // more than a room lets wait
		p.KeepCounting(100 * time.Millisecond)
	}
	time.Sleep(breakpoint)
	cluster.Check(t, cluster.Thaw(hosts[0].PID))
	d.AwaitListing(t, "host-1", func(h *roomdv1.Host) bool { return h.GetState() == roomdv1.HostState_HOST_STATE_READY })
	probe.Join(t, d, empty, "bob")
	for _, p := range players {
		wantUndisturbed(t, p)
	}

	cluster.Check(t, cluster.Signal(hosts[0].PID, os.Kill))
	players[0].AwaitResume(client.CauseFailover)
	players[1].AwaitEnding(client.CloseAuthorityLost)
}

func (suite) TestInspectCoversAHostThatIsStartedByHand(t *testing.T) {
	t.Parallel()
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--inspect", "--hosts=0"}})
	d.AwaitLog(t, "dlv debug ./mygame -- --data-dir "+d.Dir)
	host := exec.CommandContext(t.Context(), probe.Host(t).Binary, "--data-dir", d.Dir, "--name=mine", "--lifeline")
	cluster.Must(host.StdinPipe())(t)
	cluster.Check(t, host.Start())
	t.Cleanup(func() { _ = host.Wait() })
	d.AwaitHost(t, "mine", roomdv1.HostState_HOST_STATE_READY)
	ann := probe.Join(t, d, create(t, d, probe.CloseOnLoss), "ann")

	ann.Do(probe.Stall{For: breakpoint}) // as a hook does while a debugger steps through it
	if wantUndisturbed(t, ann); slices.ContainsFunc(probe.Seen[client.Updated](ann), func(u client.Updated) bool { return u.View.Epoch != 1 }) {
		t.Errorf("the room has a new epoch:\n%s", ann.EventLog())
	}

	cluster.Check(t, host.Process.Kill())
	ann.AwaitEnding(client.CloseAuthorityLost)
	awaitHostCount(t, d, 0)
}
