package failover

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// checkCreateRefused calls the API bare, since the SDK would retry.
func (r *rig) checkCreateRefused(roomType string) {
	r.t.Helper()
	resp, err := r.Rooms.CreateRoom(r.t.Context(), &roomdv1.CreateRoomRequest{Type: roomType})
	if err == nil {
		r.t.Fatalf("created %v", resp)
	}
	if !apierr.From(err).Detail.GetRetryable() || !apierr.Is(err, apierr.NoHost) && !apierr.Is(err, apierr.Unavailable) {
		r.t.Fatalf("create: %v, want a refusal that says to retry", err)
	}
}

func (suite) TestRoomsPlayOnWithoutEtcd(t *testing.T) {
	r := start(t, cluster.Options{Routers: 2, Hosts: 1})
	routers := r.supervisorFirst()
	id := create(t, r.API, r.admin, probe.CloseOnLoss)
	ann := r.join(id, "ann", routers[0].GRPC, routers[1].GRPC)
	r.addHost("host-2")
	orphan := r.play()
	r.AwaitHost(t, "host-2", ready, orphan.RoomID())
	ann.KeepCounting(20 * time.Millisecond)

	r.Etcd.Stop()
	r.Host("host-2").Kill()
	r.checkCreateRefused("tally")
	r.Host("host-1").AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "no lease")
	ann.CheckLedger()
	routers[0].Kill()
	awaitReconnect(ann)
	ann.CheckLedger()
	r.join(id, "bob").CheckLedger()
	if moved := r.stored(orphan.RoomID()).Epoch; moved != orphan.View().Epoch || len(probe.Seen[client.Recovering](orphan)) == 0 {
		t.Errorf("the room that lost its host is at epoch %d, and should be waiting for etcd\n%s", moved, orphan.EventLog())
	}

	cluster.Check(t, r.Etcd.Start())
	orphan.AwaitResume(client.CauseFailover)
	orphan.CheckLedger()
	r.play()
	checkUnmoved(t, ann)
	checkSeats(t, ann, "ann", "bob")
}

// awaitProtection goes by the newest event, since on a busy machine a slow write may have caused earlier ones.
func awaitProtection(t *testing.T, p *probe.Player, want client.Protection) {
	t.Helper()
	cluster.Await(t, func() error {
		if notified := probe.Seen[client.ProtectionChanged](p); len(notified) == 0 || notified[len(notified)-1].Protection != want {
			return fmt.Errorf("room %s was reported as %v, want %s", p.RoomID(), notified, want)
		}
		return nil
	})
}

func (suite) TestRoomsPauseWithoutNATS(t *testing.T) {
	r := start(t, small)
	ann := r.play(probe.CloseOnLoss, probe.MaxUnprotected(time.Second))
	neverPauses := r.play(probe.MaxUnprotected(time.Hour))
	// This room's pause shows that the outage has lasted longer than a lease.
	timerRoom := r.play(probe.MaxUnprotected(4 * time.Second))
	r.addHost("host-2")

	r.NATS.Stop()
	awaitProtection(t, neverPauses, client.Unprotected)
	provisional := neverPauses.Send(probe.Put{ID: "provisional"})
	cluster.Check(t, provisional.Answer(probe.Context(t), nil))
	bob, joined := probe.DialAs(t, r, "bob"), make(chan error, 1)
	ctx := probe.Context(t)
	go func() {
		_, err := bob.Join(ctx, neverPauses.RoomID(), client.JoinOptions{})
		joined <- err
	}()
	awaitProtection(t, ann, client.Paused)
	pausedAt := ann.View()
	cluster.Check(t, ann.Count(3))
	r.checkCreateRefused("tally")

	awaitProtection(t, timerRoom, client.Paused)
	neverPauses.AwaitTicks(3)
	if now := ann.View(); now.Tick != pausedAt.Tick {
		t.Errorf("the paused room went from tick %d to %d", pausedAt.Tick, now.Tick)
	}
	if progress := r.get(ann.RoomID()).Progress; progress != nil && progress.Protection != client.Paused {
		t.Errorf("the API shows the paused room as %+v", progress)
	}
	if durable := durableBefore(neverPauses, neverPauses.View().Epoch+1); durable >= provisional.Seq || len(joined) > 0 {
		t.Errorf("with no store, command %d is durable and %d joins have returned", durable, len(joined))
	}

	cluster.Check(t, r.NATS.Start())
	cluster.Check(t, <-joined)
	cluster.Check(t, provisional.Durable(probe.Context(t)))
	for _, p := range []*probe.Player{ann, neverPauses, timerRoom} {
		awaitProtection(t, p, client.Protected)
		p.AwaitTicks(3)
		checkUnmoved(t, p)
	}
	r.play()
}

func (suite) TestAHostThatOnlyLostEtcdKeepsItsRooms(t *testing.T) {
	r := start(t, cluster.Options{Routers: 1})
	etcd := cluster.NewProxy(t, r.Etcd.Addr())
	r.addHost("host-1", "--etcd="+etcd.Addr())
	closing, replace := r.play(probe.CloseOnLoss), r.play()

	etcd.BlackHole()
	r.AwaitHost(t, "host-1", degraded, closing.RoomID(), replace.RoomID())
	r.checkCreateRefused("tally")
	r.addHost("host-2")
	var fresh []string
	for range 4 { // enough for host-1 to be the less loaded
		fresh = append(fresh, r.play().RoomID())
	}
	r.AwaitHost(t, "host-2", ready, fresh...)
	checkUnmoved(t, closing)
	checkUnmoved(t, replace)

	etcd.Heal()
	r.AwaitHost(t, "host-1", ready, closing.RoomID(), replace.RoomID())
	r.AwaitHost(t, "host-1", ready, closing.RoomID(), replace.RoomID(), r.play().RoomID())
	checkUnmoved(t, closing)
	checkUnmoved(t, replace)
}

func (suite) TestAWriteHeldUpInTheNetworkIsNeverRestored(t *testing.T) {
	r := start(t, cluster.Options{Routers: 1})
	etcd, nats := cluster.NewProxy(t, r.Etcd.Addr()), cluster.NewProxy(t, r.NATS.Addr())
	r.addHost("host-1", "--etcd="+etcd.Addr(), "--nats="+nats.Addr())
	ann := r.play(probe.MaxUnprotected(time.Hour))
	successor := r.addHost("host-2")

	// The host still answers routers, but has no lease and cannot write.
	nats.BlackHole()
	poke(t, ann)
	etcd.BlackHole()
	awaitProtection(t, ann, client.Unprotected)
	ann.AwaitResume(client.CauseFailover)
	ann.Do(probe.Put{ID: "later", Text: "only the successor knows this"})

	successor.Kill()
	nats.Heal()
	etcd.Heal()
	view := ann.AwaitResume(client.CauseFailover)
	if probe.Get[probe.Item](view, "later").Text == "" || probe.Get[probe.Ledger](view, probe.LedgerID("ann")).Inputs != 0 {
		t.Error("the room went on from what the first host held, not from its successor's snapshot")
	}
	ann.CheckLedger()
}

func (suite) TestAnEndingThatEtcdMissedOutlivesItsHost(t *testing.T) {
	r := start(t, small)
	players := []*probe.Player{r.play(), r.play(probe.CloseOnLoss), r.play(probe.WaitOnLoss(time.Hour))}
	r.addHost("host-2")
	r.Etcd.Stop()
	for _, p := range players {
		p.Send(probe.Close{Result: "won"})
		p.AwaitEnding(client.CloseFinished)
	}
	r.Host("host-1").Kill()
	cluster.Check(t, r.Etcd.Start())

	for _, p := range players {
		var result string
		cluster.Check(t, r.awaitClosed(p.RoomID(), client.CloseFinished).Ending.Result.Decode(&result))
		if result != "won" {
			t.Errorf("room %s has the result %q, and its player was told another", p.RoomID(), result)
		}
	}
}

func (suite) TestAnOutageOfBothStoresCostsNoRoom(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"etcd", "NATS"} {
		t.Run(first+" returns first", func(t *testing.T) {
			r := start(t, small)
			ann := r.play(probe.CloseOnLoss, probe.MaxUnprotected(time.Second))
			// With no lease and no way to write, the host looks just like a lost one.
			r.Etcd.Stop()
			r.NATS.Stop()
			cluster.Check(t, ann.Count(3))
			awaitProtection(t, ann, client.Paused)
			r.Host("host-1").AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "no lease")

			if first == "etcd" {
				cluster.Check(t, r.Etcd.Start())
				r.Host("host-1").AwaitAnswer(t, "/readyz", http.StatusServiceUnavailable, "NATS")
				cluster.Check(t, r.NATS.Start())
			} else {
				cluster.Check(t, r.NATS.Start())
				ann.CheckLedger()
				cluster.Check(t, r.Etcd.Start())
			}
			r.play()
			checkUnmoved(t, ann)
		})
	}
}
