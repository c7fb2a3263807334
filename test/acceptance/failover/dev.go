package failover

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// playOnDev starts `roomd dev` at an address that a restart keeps, and seats a
// player in a room of each loss policy.
func playOnDev(t *testing.T) (d *cluster.Dev, replace, wait, closing *probe.Player) {
	t.Parallel()
	d = cluster.NewDev(t, cluster.DevOptions{
		Flags:       []string{"--grpc=" + cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)},
		HostCommand: []string{probe.Host(t).Binary},
	})
	admin := probe.Dial(t, d.AdminToken, d.Addrs()...)
	play := func(options ...probe.Option) *probe.Player {
		ann := probe.Join(t, d, create(t, d.API, admin, options...), "ann")
		ann.KeepCounting(20 * time.Millisecond)
		ann.CheckLedger()
		return ann
	}
	return d, play(), play(probe.WaitOnLoss(time.Hour)), play(probe.CloseOnLoss, probe.FinishOnDrain)
}

func (suite) TestEveryRoomResumesAfterDevIsStopped(t *testing.T) {
	d, replace, wait, closing := playOnDev(t)
	players := []*probe.Player{replace, wait, closing}
	cluster.Check(t, d.Stop())
	var seen []uint64
	for _, p := range players {
		seen = append(seen, probe.Get[probe.Clock](p.View(), probe.ClockID).Ticks)
	}
	// Under another name too, a parked room does not wait for its host.
	d.Options.Flags = append(d.Options.Flags, "--hosts=1")
	cluster.Check(t, d.Restart(t.Context()))

	for i, p := range players {
		if got := probe.Get[probe.Clock](p.AwaitResume(client.CauseTransfer), probe.ClockID).ResumedAt; got < seen[i] {
			t.Errorf("room %s resumed at tick %d, though its player saw tick %d", p.RoomID(), got, seen[i])
		}
		p.CheckLedger()
		checkSeats(t, p, "ann")
	}
}

func (suite) TestLossPoliciesApplyAfterDevIsKilled(t *testing.T) {
	d, replace, wait, closing := playOnDev(t)
	d.Kill()
	cluster.Check(t, d.Restart(t.Context()))

	closing.AwaitEnding(client.CloseAuthorityLost)
	for _, p := range []*probe.Player{replace, wait} {
		p.AwaitResume(client.CauseFailover)
		p.CheckLedger()
		checkSeats(t, p, "ann")
	}
}

func (suite) TestOnlyDevTellsAPlayerOfAnUnreadableInput(t *testing.T) {
	t.Parallel()
	t.Run("dev", func(t *testing.T) {
		d, ann, _, _ := playOnDev(t)
		cluster.Must(ann.Input(probe.InputName, 1.5))(t)
		if refused := probe.Await[client.InputRefused](ann); refused.Name != probe.InputName || !strings.Contains(refused.Cause, "1.5") {
			t.Errorf("the player was told %+v", refused)
		}
		cluster.Await(t, func() error {
			if !strings.Contains(d.Logs(), "input="+probe.InputName) {
				return errors.New("the input is not in the log")
			}
			return nil
		})
	})
	t.Run("elsewhere", func(t *testing.T) {
		r := start(t, small)
		ann := r.play()
		for range 3 {
			cluster.Must(ann.Input(probe.InputName, 1.5))(t)
			ann.AwaitTicks(2)
		}
		host := r.Host("host-1")
		host.AwaitLog(t, ann.RoomID(), "input="+probe.InputName, "1.5")
		ann.CheckLedger()
		if notified, logged := probe.Seen[client.InputRefused](ann), strings.Count(host.Log(), "input="); len(notified) > 0 || logged != 1 {
			t.Errorf("the player was told %+v, and the host logged %d lines", notified, logged)
		}
	})
}
