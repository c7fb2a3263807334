package seats

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestClosingABlackHoledConnectionSparesItsSuccessor(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{})
	bob := probe.Join(t, shared, id, "bob")
	proxy, ann := cluster.NewProxy(t, router(0)), newBareSession(ctx, t, id, "ann")
	doomed := cluster.ConnectNarrow(t, proxy.Addr())
	old, _ := ann.enter(doomed)
	old.checkLedger(1)

	proxy.BlackHole()
	old.count(2)
	late := ann.sendHello(doomed) // this Hello arrives after a newer one
	current, _ := ann.enter(cluster.ConnectNarrow(t, router(1)))
	current.checkLedger(2)
	proxy.Heal()
	for _, stream := range []bareStream{old, late} {
		if err := stream.end(); !apierr.Is(err, apierr.Unavailable) {
			t.Errorf("an older connection ended with %v", err)
		}
	}
	proxy.Cut()

	current.checkLedger(3)
	checkSeats(t, bob, []string{"bob", "ann"}, "joined bob", "joined ann")
}

func (suite) TestTheSDKLeavesABlackHoleByItself(t *testing.T) {
	ctx := begin(t)
	proxy := cluster.NewProxy(t, router(0))
	ann := probe.Join(t, shared, newRoom(ctx, t, probe.Params{}), "ann", proxy.Addr(), router(1))
	proxy.BlackHole()
	cluster.Check(t, ann.Count(10))
	if cause := probe.Await[client.Resumed](ann).Cause; cause != client.CauseReconnect {
		t.Errorf("it resumed after a %s", cause)
	}
	proxy.Heal()
	ann.CheckLedger()
	checkSeats(t, ann, []string{"ann"}, "joined ann")
}

func (suite) TestFiveHundredResumesWithNoPauseAllWork(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{SlowLeft: 100 * time.Millisecond}, probe.TickRate(0))
	ann, conns := newBareSession(ctx, t, id, "ann"), []*grpc.ClientConn{cluster.ConnectNarrow(t, router(0)), cluster.ConnectNarrow(t, router(1))}
	stream, entered := ann.enter(conns[0])
	var leaves sync.WaitGroup
	defer leaves.Wait()
	for i := range 500 {
		if i%50 == 0 {
			passer := probe.Join(t, shared, id, fmt.Sprint("passer-", i))
			leaves.Go(func() {
				if err := passer.Leave(ctx); err != nil {
					t.Error(err)
				}
			})
		}
		stream.count(entered.GetNextCommand())
		stream.close()
		stream, entered = ann.enter(conns[i/2%2])
	}
	stream.checkLedger(entered.GetNextCommand())
}

func (suite) TestASilentDropStartsGraceAndEndsInOneLeave(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{}, probe.Grace(2*time.Second))
	bob := probe.Join(t, shared, id, "bob")
	proxy, ann := cluster.NewProxy(t, router(0)), newBareSession(ctx, t, id, "ann")
	old, _ := ann.enter(cluster.ConnectNarrow(t, proxy.Addr()))

	// Nothing closes this connection, so only the router's own pings can find it dead.
	proxy.BlackHole()
	dropped := time.Now()
	probe.Await(bob, func(e client.GraceStarted) bool { return e.Actor == "ann" })
	t.Logf("grace started after %s", time.Since(dropped))
	probe.Await(bob, func(e client.GraceEnded) bool { return e.Actor == "ann" && !e.Returned })
	proxy.Heal()
	_ = old.end()

	ended := until(ann.sendHello(cluster.ConnectNarrow(t, router(1))), (*roomdv1.PlayResponse).GetEnded)
	if ended.GetReason() != roomdv1.LeaveReason_LEAVE_REASON_EXPIRED {
		t.Errorf("a late resume got %v", ended)
	}
	checkSeats(t, bob, []string{"bob"}, "joined bob", "joined ann", "left ann expired")
	if left := probe.Seen[client.SeatLeft](bob); !slices.Equal(left, []client.SeatLeft{{Actor: "ann", Reason: client.LeaveExpired}}) {
		t.Errorf("bob saw the leaves %+v", left)
	}
}

func (suite) TestAKilledHostMeansRecoveringThenResumed(t *testing.T) {
	ctx := begin(t)
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: probe.Host(t)})
	admin := operator(t, c)
	id := cluster.Must(admin.Create(ctx, probe.Declare(t, c.API), client.CreateOptions{}))(t).ID
	ann, leaver := probe.Join(t, c, id, "ann"), probe.Join(t, c, id, "leaver")
	ann.CheckLedger()

	c.Hosts[0].Kill()
	probe.Await[client.Recovering](ann)
	cluster.Check(t, ann.Count(10))
	cluster.Must(ann.Input(probe.InputName, 1))(t)
	cluster.Must(admin.Get(ctx, id))(t)
	bob, waited := probe.DialAs(t, c, "bob"), make(chan error, 2)
	go func() { waited <- leaver.Leave(ctx) }()
	go func() {
		_, err := bob.Join(ctx, id, client.JoinOptions{})
		waited <- err
	}()

	cluster.Must(c.AddHost(ctx, probe.Host(t)))(t)
	if resumed := probe.Await[client.Resumed](ann); resumed.Cause != client.CauseFailover || resumed.Epoch < 2 {
		t.Errorf("got %+v, want a failover to a later epoch", resumed)
	}
	cluster.Check(t, errors.Join(<-waited, <-waited))
	ann.CheckLedger()
	ann.AwaitHook("joined bob")
	ann.AwaitHook("left leaver left")
}

func (suite) TestASecondDeviceTakesTheOneSeat(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{}, probe.Capacity(1, 0))
	phone := probe.Join(t, shared, id, "ann", router(0))
	tablet := newBareSession(ctx, t, id, "ann")
	stream, _ := tablet.enter(cluster.ConnectNarrow(t, router(1)))
	if ended := probe.Await[client.Ended](phone); ended.Reason != client.LeaveReplaced || !errors.Is(ended.Err, client.ErrReplaced) {
		t.Errorf("the first device got %+v", ended)
	}
	if _, err := phone.Input(probe.InputName, 1); !errors.Is(err, client.ErrReplaced) {
		t.Errorf("an input from the first device: %v", err)
	}

	// The tablet has no SDK to hold it back once it is replaced in turn.
	laptop := probe.Join(t, shared, id, "ann", router(0))
	_ = stream.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Input{Input: &roomdv1.Input{Seq: 1, Name: probe.InputName, Body: []byte{1}}}})
	stream.count(1)
	for _, stream := range []bareStream{stream, tablet.sendHello(cluster.ConnectNarrow(t, router(1)))} {
		if ended := until(stream, (*roomdv1.PlayResponse).GetEnded); ended.GetReason() != roomdv1.LeaveReason_LEAVE_REASON_REPLACED {
			t.Errorf("the second device got %v", ended)
		}
	}
	seq := cluster.Must(laptop.Input(probe.InputName, 1))(t)
	view := laptop.AwaitView("its input", func(v *client.View) bool { return v.LastInput == seq })
	if got := probe.Get[probe.Ledger](view, probe.LedgerID("ann")); got != (probe.Ledger{Inputs: 1}) {
		t.Errorf("the ledger is %+v, want only the third device's input", got)
	}
	checkSeats(t, laptop, []string{"ann"}, "joined ann")
}
