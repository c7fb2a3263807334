package client

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/memnet"
)

// fleet is three routers, a, b and c, in front of one room.
type fleet struct {
	roomdv1.UnimplementedPlayServiceServer
	roomdv1.UnimplementedRoomServiceServer
	net      memnet.Network
	client   *Client
	tickRate int
	hostless atomic.Bool  // the room sends nothing, and its routers still answer
	lag      atomic.Int64 // of each pong
	pings    atomic.Int32
	creates  atomic.Int32
}

func inFleet(t *testing.T, name string, tickRate int, addrs string, test func(*testing.T, *fleet)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f := &fleet{tickRate: tickRate, client: must(Dial(Options{Addrs: strings.Fields(addrs), Token: "t"}))}
			for _, name := range []string{"a", "b", "c"} {
				f.net = append(f.net, memnet.Serve(t, name, func(server *grpc.Server) {
					roomdv1.RegisterPlayServiceServer(server, f)
					roomdv1.RegisterRoomServiceServer(server, f)
				}))
			}
			for _, r := range f.client.routers {
				r.dialer.Network = f.net
			}
			defer time.Sleep(time.Minute)
			defer f.client.Close()
			test(t, f)
		})
	})
}

func (f *fleet) Play(stream roomdv1.PlayService_PlayServer) error {
	out := make(chan string, 1000)
	out <- fmt.Sprintf(`entered{room_id:"r" epoch:1 cause:ENTRY_CAUSE_RECONNECT next_command:1 type{tick_rate:%d}}`, f.tickRate)
	out <- `update{full:true}`
	go func() {
		for req, err := stream.Recv(); err == nil; req, err = stream.Recv() {
			if ping := req.GetPing(); ping != nil {
				f.pings.Add(1)
				time.AfterFunc(time.Duration(f.lag.Load()), func() { out <- fmt.Sprintf(`pong{nonce:%d}`, ping.GetNonce()) })
			} else if command := req.GetCommand(); command != nil {
				out <- fmt.Sprintf(`result{seq:%d}`, command.GetSeq())
			}
		}
	}()
	var ticks <-chan time.Time
	if f.tickRate > 0 {
		ticks = time.Tick(time.Second / time.Duration(f.tickRate))
	}
	for {
		select {
		case text := <-out:
			_ = stream.Send(frame("%s", text))
		case <-ticks:
			if !f.hostless.Load() {
				_ = stream.Send(frame(`update{}`))
			}
		case <-stream.Context().Done():
			return nil
		}
	}
}

func (f *fleet) CreateRoom(_ context.Context, req *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
	if f.creates.Add(1); req.GetType() == "slow" {
		time.Sleep(10 * time.Second)
	}
	return &roomdv1.CreateRoomResponse{}, nil
}

func (f *fleet) join(t *testing.T) *Session {
	s := must(f.client.Join(t.Context(), "r", JoinOptions{}))
	time.Sleep(3010 * time.Millisecond)
	return s
}

func (f *fleet) dials() (n int32) {
	for _, m := range f.net {
		n += m.Dials.Load()
	}
	return n
}

func entries(s *Session) int { return read(s, func(c *core) int { return c.timing.entries }) }

func takes(t *testing.T, least, most time.Duration, wait func()) {
	t.Helper()
	began := time.Now()
	if wait(); time.Since(began) < least || time.Since(began) > most {
		t.Errorf("it took %s, want %s to %s", time.Since(began), least, most)
	}
}

func resumes(t *testing.T, s *Session, least, most time.Duration) {
	t.Helper()
	before := entries(s)
	takes(t, least, most, func() { _ = s.wait(t.Context(), func() bool { return s.core.timing.entries > before }) })
}

const ms = time.Millisecond

func TestLeavingADeadRouter(t *testing.T) {
	for name, addrs := range map[string]string{"a list": "a:1 b:1 c:1", "one name": "all:1"} {
		inFleet(t, name+"/a room that ticks", 30, addrs, func(t *testing.T, f *fleet) {
			s := f.join(t)
			f.net[0].Silence(time.Hour)
			resumes(t, s, 700*ms, 900*ms)
		})
		inFleet(t, name+"/the next is dead too", 30, addrs, func(t *testing.T, f *fleet) {
			s := f.join(t)
			f.net[0].Silence(time.Hour)
			f.net[1].Silence(time.Hour)
			resumes(t, s, 950*ms, 1150*ms)
		})
		inFleet(t, name+"/an idle room", 0, addrs, func(t *testing.T, f *fleet) {
			s := f.join(t)
			f.net[0].Silence(time.Hour)
			resumes(t, s, 2000*ms, 3600*ms)
		})
		inFleet(t, name+"/a command", 0, addrs, func(t *testing.T, f *fleet) {
			s := f.join(t)
			f.net[0].Silence(time.Hour)
			takes(t, 500*ms, 1300*ms, func() { _ = must(s.Command("add", nil)).Answer(t.Context(), nil) })
		})
		inFleet(t, name+"/a first join", 30, addrs, func(t *testing.T, f *fleet) {
			f.net[0].Silence(time.Hour)
			takes(t, 250*ms, 550*ms, func() { must(f.client.Join(t.Context(), "r", JoinOptions{})) })
		})
		inFleet(t, name+"/a call", 30, addrs, func(t *testing.T, f *fleet) {
			must(f.client.Create(t.Context(), "t", CreateOptions{}))
			f.net[0].Silence(time.Hour)
			takes(t, 750*ms, 800*ms, func() { must(f.client.Create(t.Context(), "t", CreateOptions{})) })
		})
	}
	inFleet(t, "later on a slow link", 30, "a:1 b:1", func(t *testing.T, f *fleet) {
		f.lag.Store(int64(600 * ms))
		s := f.join(t)
		f.net[0].Silence(time.Hour)
		resumes(t, s, 2000*ms, 2300*ms)
	})
	inFleet(t, "soon after a round trip that spanned a suspension", 30, "a:1 b:1", func(t *testing.T, f *fleet) {
		s := f.join(t)
		s.change(func(c *core) { c.vigil.measured(time.Minute) })
		time.Sleep(8 * time.Second)
		f.net[0].Silence(time.Hour)
		resumes(t, s, 700*ms, 900*ms)
	})
	inFleet(t, "later the second time", 30, "a:1 b:1 c:1", func(t *testing.T, f *fleet) {
		s := f.join(t)
		f.net[0].Silence(time.Hour)
		resumes(t, s, 700*ms, 900*ms)
		time.Sleep(100 * ms)
		f.net[1].Silence(time.Hour)
		resumes(t, s, 1200*ms, 1900*ms)
	})
}

func TestStayingWithALiveRouter(t *testing.T) {
	for name, addrs := range map[string]string{"a list": "a:1 b:1 c:1", "one address": "a:1"} {
		inFleet(t, name+"/the client's own network fails", 30, addrs, func(t *testing.T, f *fleet) {
			s := f.join(t)
			for _, m := range f.net {
				m.Silence(3 * time.Second)
			}
			if time.Sleep(10 * time.Second); entries(s) != 1 || f.dials() < 2 || f.dials() > 3 {
				t.Errorf("%d entries and %d dials", entries(s), f.dials())
			}
		})
	}
	for name, tickRate := range map[string]int{"a room that ticks": 30, "a room that ticks slowly": 2, "an idle room": 0, "a room with no host": 30} {
		inFleet(t, name, tickRate, "a:1 b:1", func(t *testing.T, f *fleet) {
			s := f.join(t)
			want := f.pings.Load() + 20
			if strings.Contains(name, "no host") {
				f.hostless.Store(true)
				want++
			}
			if time.Sleep(20 * time.Second); entries(s) != 1 || f.dials() != 1 || f.pings.Load() != want {
				t.Errorf("%d entries, %d dials and %d pings, want 1, 1 and %d", entries(s), f.dials(), f.pings.Load(), want)
			}
		})
	}
	inFleet(t, "a command while a ping is on its way", 0, "a:1 b:1", func(t *testing.T, f *fleet) {
		s := f.join(t)
		time.Sleep(beat - 20*ms)
		f.net[0].Silence(450 * ms)
		time.Sleep(20 * ms)
		must(s.Command("add", nil))
		if time.Sleep(5 * time.Second); entries(s) != 1 || f.dials() != 1 {
			t.Errorf("%d entries and %d dials", entries(s), f.dials())
		}
	})
	inFleet(t, "a slow call", 0, "a:1 b:1", func(t *testing.T, f *fleet) {
		if must(f.client.Create(t.Context(), "slow", CreateOptions{})); f.creates.Load() != 1 || f.dials() != 1 {
			t.Errorf("%d calls and %d dials", f.creates.Load(), f.dials())
		}
	})
}
