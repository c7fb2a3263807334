package limits

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// Every seat taken costs gigabytes of traffic, so by default reservations hold most of them.
var (
	fullSeats = flag.Int("seats", 10, "connected players and spectators in the full room, up to 2000")
	fullShown = flag.Bool("shown", true, "whether they see all of its entities")
	fullSeen  = flag.Bool("seen", false, "whether it has durability: seen")
)

func longName(n int) string { return fmt.Sprintf("%0*d", limits.Text, n) }

// seatHolder holds a seat with no SDK, so that it keeps no view and confirms no result.
type seatHolder struct {
	actor string
	hello *roomdv1.PlayRequest
	// epoch is the latest in which it has had a whole view.
	epoch   atomic.Uint32
	results atomic.Int32
	ended   atomic.Pointer[error] // why its last stream did
}

func (s *seatHolder) holdSeat(ctx context.Context, conn *grpc.ClientConn) {
	for task.Sleep(ctx, 100*time.Millisecond) {
		s.ended.Store(new(s.play(ctx, conn)))
		s.hello.GetHello().Attempt++
	}
}

func (s *seatHolder) play(ctx context.Context, conn *grpc.ClientConn) error {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := roomdv1.NewPlayServiceClient(conn).Play(ctx, grpc.MaxCallRecvMsgSize(limits.Response))
	if err != nil {
		return err
	}
	_ = stream.Send(s.hello) // Recv has the cause
	ask := make(chan *roomdv1.PlayRequest, 1)
	sender.Go(func() {
		for ctx.Err() == nil {
			req, ok := task.Receive(ctx, ask, time.Second)
			if !ok {
				req = &roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: new(roomdv1.Ping)}}
			}
			_ = stream.Send(req)
		}
	})
	for hello, epoch := s.hello.GetHello(), uint32(0); ; {
		resp, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case resp.GetEntered() != nil && resp.GetEntered().GetActor() != s.actor:
			return fmt.Errorf("it entered as %q", resp.GetEntered().GetActor())
		case resp.GetEntered() != nil:
			if epoch, hello.Resume = resp.GetEntered().GetEpoch(), true; resp.GetEntered().GetNextCommand() == 1 && !hello.GetSpectator() {
				ask <- command(1, "answer", nil)
			}
		case resp.GetUpdate().GetFull():
			s.epoch.Store(epoch)
		case resp.GetResult() != nil:
			s.results.Add(1)
		}
	}
}

func (suite) TestARoomAtEveryLimitSurvivesATransferAndAFailover(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 4*cluster.Timeout)
	var holding sync.WaitGroup
	defer holding.Wait()
	defer cancel()
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 2, Host: cluster.Spec{Binary: cluster.Must(cluster.Build("./test/acceptance/limits/testdata/full"))(t)}})
	declared := probe.Type("full", probe.OfGame("full"), probe.TickRate(limits.TickRate), probe.Capacity(limits.Seats, limits.Seats), probe.SnapshotInterval(time.Second))
	if *fullSeen {
		probe.DurabilitySeen(declared)
	}
	cluster.Check(t, c.Apply(ctx, declared))
	options := client.CreateOptions{Key: longName(0), RequestID: longName(0), Params: map[string]any{"Shown": *fullShown, "Pad": make([]byte, limits.Params-32)}}
	for n := range limits.Seats {
		options.Reserved = append(options.Reserved, longName(2*n))
	}
	backend := probe.Dial(t, c.AdminToken, c.Addrs()...)
	id := cluster.Must(backend.Create(ctx, "full", options))(t).ID

	var requests errgroup.Group
	requests.SetLimit(limits.BackendRequests / 4)
	for n := range limits.BackendRequests {
		requests.Go(func() error {
			_, err := backend.SendCommand(ctx, id, "quiet", make([]byte, 2<<10), client.SendOptions{RequestID: longName(n)})
			return err
		})
	}
	cluster.Check(t, requests.Wait())
	cluster.Must(backend.SendCommand(ctx, id, "answer", nil, client.SendOptions{}))(t)

	// The first seat is the SDK's. The others are players and spectators in turn.
	holders := make([]*seatHolder, *fullSeats-1)
	var conn *grpc.ClientConn
	for n := range holders {
		if n%100 == 0 {
			conn = cluster.Connect(t, c.Routers[0].GRPC)
		}
		s, over := &seatHolder{actor: longName(n + 1), hello: probe.Hello(id)}, conn
		s.hello.GetHello().Session, s.hello.GetHello().Spectator = longName(n)[limits.Text-64:], n%2 == 0
		as := auth.WithToken(ctx, cluster.Must(c.PlayerToken(s.actor))(t))
		holders[n] = s
		holding.Go(func() { s.holdSeat(as, over) })
	}
	ann := cluster.Must(probe.DialAs(t, c, longName(0)).Join(ctx, id, client.JoinOptions{}))(t)
	holding.Go(func() {
		for range ann.Events(ctx) {
		}
	})

	counted, began := 0, time.Now()
	check := func(step string, after uint32) (epoch uint32) {
		t.Helper()
		cluster.Await(t, func() error {
			if epoch = cluster.Must(backend.Get(ctx, id))(t).Epoch; epoch <= after {
				return fmt.Errorf("%s: the room is still at epoch %d", step, epoch)
			}
			for n, s := range holders {
				if s.epoch.Load() != epoch || n%2 == 1 && s.results.Load() == 0 {
					return fmt.Errorf("%s: seat %d is at epoch %d of %d, after %w", step, n, s.epoch.Load(), epoch, *cmp.Or(s.ended.Load(), new(error)))
				}
			}
			return nil
		})
		t.Logf("%s took %s", step, time.Since(began))
		cluster.Check(t, cluster.Must(ann.Command("burst", make([]byte, limits.Body-8)))(t).Answer(ctx, nil))
		var got []int
		count := cluster.Must(ann.Command("count", nil))(t)
		cluster.Check(t, count.Answer(ctx, &got))
		cluster.Check(t, count.Durable(ctx))
		counted++
		if want := []int{counted, limits.Entities, limits.Timers, limits.Properties, *fullSeats}; !slices.Equal(got, want) {
			t.Fatalf("%s: the count, entities, timers, properties and seats are %v, want %v", step, got, want)
		}
		if *fullShown && ann.View().Len() != limits.Entities {
			t.Fatalf("%s: the view has %d entities", step, ann.View().Len())
		}
		began = time.Now()
		return epoch
	}
	epoch := check("joining", 0)
	first := cluster.Must(c.HostOf(ctx, id))(t)
	cluster.Must(c.Drain(ctx, first.Name, time.Hour))(t)
	epoch = check("the transfer", epoch)
	cluster.Check(t, c.Undrain(ctx, first.Name))
	cluster.Must(c.HostOf(ctx, id))(t).Kill()
	check("the failover", epoch)

	stored := cluster.Must(c.ConnectJetStream(t).Stream(ctx, "ROOMD_ROOMS"))(t)
	t.Logf("its log holds %d bytes", stored.CachedInfo().State.Bytes)
	if strings.Contains(c.Logs(), "too far behind") {
		t.Error("a link overflowed, which drops the players of every room on it")
	}
}
