package sim

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
	"github.com/roomd-dev/roomd/test/promises"
)

const (
	commandEvery = 400 * time.Millisecond
	// A player pings a router that has been quiet for pingAfter, and gives it up after twice that.
	pingAfter = 1200 * time.Millisecond
)

// player implements the play protocol itself, so that no guard in an SDK can hide what the cluster sent.
type player struct {
	*world
	self             *process
	token            string
	record           *promises.Session
	hello            *roomdv1.Hello
	conn             socket[*roomdv1.PlayResponse, *roomdv1.PlayRequest]
	view             replica.View
	live             bool
	made             uint64 // commands
	sent             uint64
	inputs           uint32
	awayUntil        time.Duration
	over             bool
	updatedAt, pause time.Duration // its last update, and its longest wait for one
	// A traveller has a party, and may ask that many times for it to be moved.
	party    []room.Actor
	moves    int
	followed bool // it was sent here
}

func (w *world) newPlayer(roomID, actor string, history *promises.History) *player {
	return &player{
		world: w, self: w.newProcess(actor), token: w.sign(auth.Player, actor), record: history.Session(roomID, actor),
		hello: &roomdv1.Hello{ProtocolVersion: limits.ProtocolVersion, Target: &roomdv1.Hello_RoomId{RoomId: roomID}, Session: "the-session-of-" + actor},
	}
}

func (w *world) addPlayer(roomID, actor string) *player {
	p := w.newPlayer(roomID, actor, w.history)
	if w.players[roomID] = append(w.players[roomID], p); len(w.players[roomID])%2 == 0 {
		p.hello.Capabilities = []string{limits.DeltasCapability}
	}
	p.self.spawn(func() {
		for i := w.random.IntN(len(w.routers)); !p.over; i++ {
			p.connect(w.routers[i%len(w.routers)])
			p.play()
			p.conn.Close()
			task.Sleep(p.self.ctx, max(100*time.Millisecond, p.awayUntil-w.now))
		}
	})
	return p
}

type playStream struct {
	grpc.ServerStream
	socket[*roomdv1.PlayRequest, *roomdv1.PlayResponse]
}

func (s playStream) Context() context.Context { return s.ctx }

func (p *player) connect(to *node) {
	p.conn.ctx, p.live = p.self.ctx, false
	p.conn.end = p.open(p.self, to, errReset, func(e *end) error {
		ctx, err := to.router.Admit(e.owner.ctx, p.token, roomdv1.PlayService_Play_FullMethodName)
		p.must(err)
		return to.play.Play(playStream{socket: socket[*roomdv1.PlayRequest, *roomdv1.PlayResponse]{e, ctx}})
	})
	p.hello.Attempt++
	_ = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Hello{Hello: p.hello}})
}

// play returns when the connection is of no more use.
func (p *player) play() {
	lastReceived, next := p.now, p.now+commandEvery
	for !p.over && p.now >= p.awayUntil && p.now-lastReceived < 2*pingAfter {
		switch frame, err := p.conn.read(next - p.now); {
		case err == nil:
			lastReceived = p.now
			p.receive(frame)
		case !errors.Is(err, errReadTimeout):
			p.record.Received([]byte(err.Error()))
			if refusal, ours := errors.AsType[*apierr.Error](err); ours && apierr.Is(refusal, apierr.RoomClosed) {
				p.over = true
				p.record.Ended(&roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED})
			} else if ours && p.party != nil && !p.hello.GetResume() && (apierr.Is(refusal, apierr.Refused) || apierr.Is(refusal, apierr.RoomFull)) {
				p.over = true
				p.record.Leaving()
			}
			return
		case p.now-lastReceived >= pingAfter:
			_ = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: new(roomdv1.Ping)}})
		}
		if p.now >= next {
			if next = p.now + commandEvery; p.live {
				p.made = p.record.Sent()
			}
		}
		for ; p.live && p.sent < p.made; p.sent++ {
			command := p.nextCommand(p.sent + 1)
			_ = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Command{Command: command}})
		}
	}
}

func (p *player) receive(data []byte) {
	p.record.Received(data)
	resp := new(roomdv1.PlayResponse)
	p.must(proto.Unmarshal(data, resp))
	protection := roomdv1.Protection_PROTECTION_PROTECTED
	switch frame := resp.GetFrame().(type) {
	case *roomdv1.PlayResponse_Entered:
		p.record.Entered(frame.Entered.GetEpoch(), frame.Entered.GetCause())
		p.hello.Resume, p.hello.Epoch, protection = true, frame.Entered.GetEpoch(), frame.Entered.GetProtection()
		p.live, p.sent = true, frame.Entered.GetNextCommand()-1
	case *roomdv1.PlayResponse_Update:
		p.applyUpdate(frame.Update)
	case *roomdv1.PlayResponse_Gap:
		p.sent = frame.Gap.GetExpected() - 1
	case *roomdv1.PlayResponse_Durable:
		p.record.Durable(frame.Durable.GetSeq())
	case *roomdv1.PlayResponse_Protection:
		protection = frame.Protection.GetProtection()
	case *roomdv1.PlayResponse_Recovering:
		p.live = false
	case *roomdv1.PlayResponse_Moved:
		p.follow(frame.Moved)
	case *roomdv1.PlayResponse_Ended:
		p.over = true
		p.record.Ended(frame.Ended)
	}
	if protection != roomdv1.Protection_PROTECTION_PROTECTED && p.hello.GetResume() {
		p.record.Warned()
	}
}

func (p *player) applyUpdate(update *roomdv1.Update) {
	if p.updatedAt != 0 {
		p.pause = max(p.pause, p.now-p.updatedAt)
	}
	p.updatedAt = p.now
	_, err := p.view.Apply(update)
	p.must(err)
	view := promises.View{Tick: update.GetTick(), Time: time.Duration(update.GetTimeMs()) * time.Millisecond}
	clock, hasClock := p.view.Get(probe.ClockID)
	ledger, hasLedger := p.view.Get(probe.LedgerID(p.self.name))
	if !hasClock || !hasLedger {
		p.must(errors.New("bounded loss: " + p.self.name + " sees no clock, or no ledger of its own"))
		return
	}
	p.must(errors.Join(clock.Decode(&view.Clock), ledger.Decode(&view.Ledger)))
	p.record.Saw(view)
}
