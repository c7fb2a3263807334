package limits

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// exhaust makes twice a burst of calls, and checks that as many passed as the burst and the rate allow.
func exhaust(t *testing.T, burst, perSecond int, words string, call func() error) {
	t.Helper()
	var passed atomic.Int64
	began := time.Now()
	cluster.Check(t, repeat(2*burst, func() error {
		err := call()
		if err == nil {
			passed.Add(1)
		} else if apierr.Is(err, apierr.Limit) && strings.Contains(err.Error(), words) {
			return nil
		}
		return err
	}))
	most := min(burst+int(time.Since(began).Seconds()*float64(perSecond)), 2*burst-1)
	if got := int(passed.Load()); got < burst || got > most {
		t.Fatalf("%d calls passed, want %d to %d", got, burst, most)
	}
}

// repeat makes n calls, many at a time.
func repeat(n int, call func() error) error {
	var group errgroup.Group
	group.SetLimit(200)
	for range n {
		group.Go(call)
	}
	return group.Wait()
}

func backend(t *testing.T) context.Context {
	return auth.WithToken(probe.Context(t), cluster.Must(shared.Token(auth.Claims{Scope: auth.Backend, Subject: rand.Text()}))(t))
}

func (suite) TestAPlayersCallsAreLimitedAndNobodyElses(t *testing.T) {
	t.Parallel()
	id, api := newRoom(t), roomdv1.NewRoomServiceClient(cluster.ConnectNarrow(t, router().GRPC))
	get := func(ctx context.Context) func() error {
		return func() error {
			_, err := api.GetRoom(ctx, &roomdv1.GetRoomRequest{Id: id})
			return err
		}
	}
	eager := get(as(t, "eager"))
	exhaust(t, limits.CallBurst, limits.CallsPerSecond, "calls too often", eager)

	// A new connection is no way round it, while these take each call that comes free.
	spending, stop := context.WithCancel(t.Context())
	var spenders sync.WaitGroup
	defer spenders.Wait()
	defer stop()
	for range 16 {
		spenders.Go(func() {
			for spending.Err() == nil {
				_ = eager()
			}
		})
	}
	for name, open := range transports {
		cluster.Await(t, func() error {
			ctx, hangUp := context.WithCancel(probe.Context(t))
			defer hangUp()
			opened := open(ctx, t, cluster.Must(shared.PlayerToken("eager"))(t))
			if err := enter(opened, "none"); !apierr.Is(err, apierr.Limit) {
				return errors.Join(fmt.Errorf("a stream over %s was let in", name), err)
			}
			return nil
		})
	}
	cluster.Check(t, get(as(t, "calm"))())
	stop()
	cluster.Check(t, repeat(2*limits.CallBurst, get(backend(t))))
	cluster.Await(t, eager)
}

func (suite) TestAPlayerCreatesRoomsSlowlyAndABackendDoesNot(t *testing.T) {
	t.Parallel()
	create := func(ctx context.Context, on *cluster.Process) func() error {
		api := roomdv1.NewRoomServiceClient(cluster.ConnectNarrow(t, on.GRPC))
		return func() error {
			_, err := api.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: "still"})
			return err
		}
	}
	exhaust(t, limits.CreateBurst, limits.CreatesPerSecond, "creates rooms too often", create(as(t, "maker"), router()))
	cluster.Check(t, repeat(2*limits.CreateBurst, create(backend(t), shared.Routers[1])))
}

func tooManyRooms(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, client.ErrLimit) || errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v, want the limit at once", err)
	}
}

func (suite) TestAnActorHasOnlySoManyOpenRoomsOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, owner := probe.Context(t), probe.DialAs(t, shared, "owner", shared.Routers[1].GRPC)
	var last client.Room
	for i := range fewRooms {
		last = cluster.Must(owner.Create(ctx, "still", client.CreateOptions{RequestID: fmt.Sprint(i)}))(t)
	}
	_, err := owner.Create(ctx, "still", client.CreateOptions{})
	tooManyRooms(t, err)
	if again := cluster.Must(owner.Create(ctx, "still", client.CreateOptions{RequestID: fmt.Sprint(fewRooms - 1)}))(t); again.ID != last.ID {
		t.Errorf("a repeated request gave room %s, want %s", again.ID, last.ID)
	}
	cluster.Must(probe.Dial(t, shared.AdminToken, shared.Routers[1].GRPC).CloseRoom(ctx, last.ID, ""))(t)
	cluster.Await(t, func() error {
		_, err := owner.Create(ctx, "still", client.CreateOptions{})
		return err
	})
}

func (suite) TestAnActorHasOnlySoManySeats(t *testing.T) {
	t.Parallel()
	ctx, seatHolder := probe.Context(t), probe.DialAs(t, shared, "sitter", shared.Routers[1].GRPC)
	seats := func(want int) {
		cluster.Await(t, func() error {
			if held, err := seatHolder.ActorRooms(ctx, "sitter"); err != nil || len(held) != want {
				return errors.Join(fmt.Errorf("it has %d seats, want %d", len(held), want), err)
			}
			return nil
		})
	}
	var last *client.Session
	for range fewRooms {
		last = cluster.Must(seatHolder.Join(ctx, newRoom(t), client.JoinOptions{}))(t)
	}
	seats(fewRooms)
	another := newRoom(t)
	_, err := seatHolder.Join(ctx, another, client.JoinOptions{})
	tooManyRooms(t, err)
	_, err = seatHolder.JoinOrCreate(ctx, client.RoomFilter{Type: roomType, Properties: map[string]string{"only": "mine"}}, client.JoinOptions{})
	tooManyRooms(t, err)

	secondDevice := cluster.Must(seatHolder.Join(ctx, last.RoomID(), client.JoinOptions{}))(t)
	cluster.Check(t, secondDevice.Leave(ctx))
	seats(fewRooms - 1)
	cluster.Must(seatHolder.Join(ctx, another, client.JoinOptions{}))(t)
}

func (suite) TestAnActorHasOnlySoManyStreams(t *testing.T) {
	t.Parallel()
	id, api := newRoom(t), roomdv1.NewRoomServiceClient(cluster.ConnectNarrow(t, router().GRPC))
	watch := func(ctx context.Context) error {
		_, err := cluster.Must(api.WatchRoom(ctx, &roomdv1.WatchRoomRequest{Id: id}))(t).Recv()
		return err
	}
	ctx, hangUp := context.WithCancel(as(t, "watcher"))
	defer hangUp()
	for range limits.ActorStreams {
		cluster.Check(t, watch(ctx))
	}
	refused(t, watch(ctx), apierr.Limit, fmt.Sprint("the limit is ", limits.ActorStreams))
	hangUp()
	cluster.Await(t, func() error { return watch(as(t, "watcher")) })
}
