package client

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// netsim joins real sessions to the real room core over links with delay. It runs in a
// synctest bubble, on one goroutine, and stands in only for the router and the sockets.
type netsim struct {
	t        *testing.T
	game     engine.Game
	random   *rand.Rand
	stored   *clusterpb.Entry
	epoch    uint32
	room     *rooms.Room // nil while no host runs it
	instance engine.Instance
	devices  []*device
}

// link is one direction of a connection. It keeps order.
type link struct {
	delay, jitter time.Duration
	stalledUntil  time.Time
	flying        []packet
}

type packet struct {
	due    time.Time
	arrive func()
}

// device is a player's machine. It calls frame 62 times a second.
type device struct {
	*Session
	name     string
	conn     rooms.Conn
	up, down link
	frame    func()
	tamper   func(*roomdv1.Input)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newNetsim(t *testing.T, game room.Game, seed uint64) *netsim {
	n := &netsim{t: t, game: engine.Of(game), random: rand.New(rand.NewPCG(seed, 0))}
	_, types, err := n.game.Describe()
	n.check(err)
	n.stored = must(rooms.First(&clusterpb.Spec{Id: "r", Type: types[0], CreatedAt: timestamppb.Now(), Creator: "backend/test"}, nil, nil, nil))
	n.resume()
	t.Cleanup(func() { n.instance.Close() })
	return n
}

func (n *netsim) check(err error) {
	if n.t.Helper(); err != nil {
		n.t.Fatal(err)
	}
}

// resume starts the next epoch from the last snapshot.
func (n *netsim) resume() {
	if n.epoch++; n.instance != nil {
		n.instance.Close()
	}
	n.room = must(rooms.Open(n.stored, n.epoch))
	instance, changes, err := n.game.Start(n.room.Start())
	n.check(err)
	n.check(n.room.Begin(changes))
	n.instance = instance
	for _, d := range n.devices {
		n.attach(d)
	}
}

func (n *netsim) attach(d *device) {
	n.room.Attach(time.Now(), d.conn, &clusterpb.Attach{Actor: d.name, Hello: d.core.connect().GetHello()})
}

// join returns once the device has its first view. Each way takes half of the round trip, give or take the jitter.
func (n *netsim) join(name string, roundTrip, jitter time.Duration) *device {
	hello := &roomdv1.Hello{Session: fmt.Sprintf("session-%08d", len(n.devices))}
	each := link{delay: roundTrip / 2, jitter: jitter}
	d := &device{
		Session: &Session{core: newCore(hello, time.Now()), sendable: make(task.Signal, 1)},
		name:    name, conn: rooms.Conn{ID: uint64(len(n.devices) + 1)}, up: each, down: each,
	}
	n.devices = append(n.devices, d)
	n.attach(d)
	n.until(func() bool { return d.View() != nil })
	return d
}

// lose takes the room's host away for a time. A transfer stores the room first.
func (n *netsim) lose(transfer bool, pause time.Duration) {
	if transfer {
		n.room.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED)
		n.until(n.room.Done)
	}
	n.room = nil
	for _, d := range n.devices {
		n.deliver(d, frame(`recovering{}`))
	}
	n.run(pause)
	n.resume()
}

func (n *netsim) run(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
		n.advance()
	}
}

func (n *netsim) until(done func() bool) {
	for end := time.Now().Add(time.Minute); !done(); n.advance() {
		if time.Now().After(end) {
			n.t.Fatal("waited a simulated minute")
		}
	}
}

func (n *netsim) advance() {
	time.Sleep(2 * time.Millisecond)
	for _, d := range n.devices {
		d.up.land()
	}
	if n.room != nil {
		n.turn(time.Now())
	}
	for _, d := range n.devices {
		d.down.land()
		age := time.Since(d.core.started)
		if age%time.Second == 0 {
			d.change(func(c *core) { c.beat(time.Now()) })
		}
		if d.frame != nil && age%(16*time.Millisecond) == 0 {
			d.frame()
		}
		for req := d.core.next(time.Now()); req != nil; req = d.core.next(time.Now()) {
			n.send(&d.up, func() { n.route(d, req) })
		}
	}
}

func (n *netsim) turn(now time.Time) {
	if next := n.room.Next(now); !next.IsZero() && !next.After(now) {
		if turn := n.room.Turn(now); turn != nil {
			n.check(n.room.Apply(must(n.instance.Turn(turn))))
		}
	}
	for entry := n.room.Cut(now); entry != nil; entry = n.room.Cut(now) {
		n.stored = entry
		n.room.Stored(now)
	}
	for _, delivery := range n.room.Output() {
		for _, to := range delivery.To {
			resp := new(roomdv1.PlayResponse)
			if delivery.Kind == clusterpb.DeliveryKind_DELIVERY_KIND_UPDATE {
				update := new(roomdv1.Update)
				n.check(proto.Unmarshal(slices.Concat(delivery.Payload, to.Private), update))
				update.LastInput = to.LastInput
				resp.Frame = &roomdv1.PlayResponse_Update{Update: update}
			} else {
				n.check(proto.Unmarshal(delivery.Payload, resp))
			}
			n.deliver(n.devices[to.Conn.ID-1], resp)
		}
	}
}

// route is the router's part.
func (n *netsim) route(d *device, req *roomdv1.PlayRequest) {
	switch {
	case req.GetPing() != nil:
		n.deliver(d, frame(`pong{nonce:%d}`, req.GetPing().GetNonce()))
	case req.GetInput() != nil && n.room != nil:
		if d.tamper != nil {
			d.tamper(req.GetInput())
		}
		n.room.Input(d.conn, req.GetInput())
	}
}

func (n *netsim) deliver(d *device, resp *roomdv1.PlayResponse) {
	n.send(&d.down, func() {
		d.change(func(c *core) {
			if err := c.receive(resp, time.Now()); err != nil {
				n.t.Fatal(err)
			}
		})
	})
}

func (n *netsim) send(l *link, arrive func()) {
	jitter := time.Duration((2*n.random.Float64() - 1) * float64(l.jitter))
	l.flying = append(l.flying, packet{time.Now().Add(l.delay + jitter), arrive})
}

func (l *link) land() {
	for now := time.Now(); len(l.flying) > 0 && !l.flying[0].due.After(now) && !l.stalledUntil.After(now); {
		next := l.flying[0]
		l.flying = l.flying[1:]
		next.arrive()
	}
}
