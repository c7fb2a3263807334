package limits

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// abuseCase is a room with a player who behaves, and one who does not.
type abuseCase struct {
	*testing.T
	room, abuser string
	ann          *probe.Player
	open         func(context.Context) stream
}

func (s abuseCase) enter() stream {
	s.Helper()
	opened := s.open(probe.Context(s.T))
	cluster.Check(s, enter(opened, s.room))
	return opened
}

func (s abuseCase) refuses(req *roomdv1.PlayRequest, words string) {
	s.Helper()
	opened := s.enter()
	_ = opened.Send(req) // it may be refused before it is all sent
	refused(s.T, end(opened), apierr.Invalid, words)
}

func (s abuseCase) body(v any) []byte { return cluster.Must(room.NewBody(v))(s) }

func nested(levels int) []byte { return append(bytes.Repeat([]byte{0x81}, levels), 0) }

var abuses = map[string]func(abuseCase){
	"huge frames": func(s abuseCase) {
		s.refuses(input(s.body(make([]byte, limits.InputBody))), fmt.Sprint("the limit is ", limits.InputBody))
		s.refuses(command(1, "Put", s.body(make([]byte, limits.Body))), fmt.Sprint("the limit is ", limits.Body))
		s.refuses(command(1, "Put", make([]byte, limits.Request)), fmt.Sprint("the limit is ", limits.Request))
	},
	"garbage": func(s abuseCase) {
		s.refuses(command(1, "Put", []byte{0x9b, 0xff, 0xff}), "CBOR")
		s.refuses(command(1, "Put", nested(limits.ClientNesting+1)), fmt.Sprint("nested level ", limits.ClientNesting))
		s.refuses(input([]byte{0xc0, 0x30}), "tag 0")
		s.refuses(command(1, "", nil), "name is empty")
		torn := new(roomdv1.PlayRequest)
		torn.ProtoReflect().SetUnknown([]byte{0x0a, 0x7f, 1})
		s.refuses(torn, "does not decode")
	},
	"a flood of inputs":   floodInputs,
	"a flood of commands": floodCommands,
	"never reading": func(s abuseCase) {
		unread := s.enter()
		dropped := func() bool { return len(probe.Seen[client.GraceStarted](s.ann)) > 0 }
		for sent := 0; !dropped(); sent++ {
			if sent > 4*limits.ClientBacklog>>20 {
				s.Fatalf("it still has its connection, %d MiB behind", sent)
			}
			s.ann.Do(probe.Say{N: 32, Bytes: 32 << 10, To: room.Actor(s.abuser)})
		}
		// A WebSocket that reads nothing answers no ping, so it may be closed with no final error frame.
		if _, isSocket := unread.(socket); !isSocket {
			refused(s.T, end(unread), apierr.TooSlow, fmt.Sprint(limits.ClientBacklog))
		}
	},
	"a storm of reconnects": func(s abuseCase) {
		storm(s)
		// A join that hangs up before the next tick is withdrawn, so the storm may have taken no seat.
		cluster.Await(s.T, func() error {
			ctx, hangUp := context.WithCancel(s.Context())
			defer hangUp()
			return enter(s.open(ctx), s.room) // the storm's last Hello may come late, and replace it
		})
		storm(s)
		s.ann.AwaitHook("grace_started " + s.abuser)
		if seats := s.ann.Seats(); len(seats) != 2 {
			s.Errorf("the seats are %v", seats)
		}
	},
}

func storm(s abuseCase) {
	for range 100 {
		ctx, hangUp := context.WithCancel(s.Context())
		opened := s.open(ctx)
		_ = opened.Send(probe.Hello(s.room))
		_ = opened.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: &roomdv1.Ping{}}})
		cluster.Must(opened.Recv())(s)
		hangUp()
	}
}

// floodInputs sends two seconds' worth at once. Only a lower bound is put on the time, which a busy machine cannot break.
func floodInputs(s abuseCase) {
	opened, began, firstTick := s.enter(), time.Now(), s.ann.View().Tick
	for seq := range uint32(2 * limits.FramesPerSecond) {
		req := input(s.body(1))
		req.GetInput().Seq = seq + 1
		cluster.Check(s, opened.Send(req))
	}
	cluster.Check(s, opened.Send(command(1, "Count", s.body(probe.Count{N: 1}))))
	for cluster.Must(opened.Recv())(s).GetResult() == nil {
	}
	if took := time.Since(began); took < 900*time.Millisecond {
		s.Errorf("%d frames passed in %s", 2*limits.FramesPerSecond, took)
	}
	view := s.ann.AwaitTicks(2)
	if got, most := probe.Get[probe.Ledger](view, probe.LedgerID(s.abuser)).Inputs, (view.Tick-firstTick)*limits.InputsPerTick; got == 0 || got > most {
		s.Errorf("the game got %d inputs, want 1 to %d", got, most)
	}
}

// floodCommands goes on until it is refused, however long the room keeps up.
func floodCommands(s abuseCase) {
	opened := s.enter()
	go func() {
		for seq := uint64(1); opened.Send(command(seq, "Scratch", nil)) == nil; seq++ {
		}
	}()
	refused(s.T, end(opened), apierr.Limit, fmt.Sprint(limits.PendingCommands))
}

func (suite) TestAnAbusiveClientDoesNotDisturbItsRoom(t *testing.T) {
	t.Parallel()
	for transport, open := range transports {
		for name, abuse := range abuses {
			t.Run(name+" over "+transport, func(t *testing.T) {
				s := abuseCase{T: t, room: newRoom(t), abuser: rand.Text()}
				token := cluster.Must(shared.PlayerToken(s.abuser))(t)
				s.open = func(ctx context.Context) stream { return open(ctx, t, token) }
				s.ann = probe.Join(t, shared, s.room, rand.Text(), router().GRPC)
				cluster.Check(t, s.ann.Count(1))
				stop := s.ann.KeepCounting(10 * time.Millisecond)
				abuse(s)
				stop()

				s.ann.CheckLedger()
				s.ann.AwaitTicks(2)
				if recovering, resumed := probe.Seen[client.Recovering](s.ann), probe.Seen[client.Resumed](s.ann); len(recovering)+len(resumed) > 0 {
					t.Errorf("the other player was interrupted by %+v and %+v: %s", recovering, resumed, s.ann.EventLog())
				}
				s.checkNeverPaused()
			})
		}
	}
}

// checkNeverPaused lets the room be unprotected for a while, as any write that takes a second makes it on a busy machine.
func (s abuseCase) checkNeverPaused() {
	cluster.Await(s.T, func() error {
		changes := probe.Seen[client.ProtectionChanged](s.ann)
		if slices.ContainsFunc(changes, func(e client.ProtectionChanged) bool { return e.Protection == client.Paused }) {
			s.Fatalf("the room was paused: %+v", changes)
		}
		if n := len(changes); n > 0 && changes[n-1].Protection != client.Protected {
			return fmt.Errorf("the room is still unprotected: %+v", changes)
		}
		return nil
	})
}
