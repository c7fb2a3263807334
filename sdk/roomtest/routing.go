package roomtest

import (
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Call is what a backend is sent.
type Call struct {
	ID   string // the same each time that the call comes
	From room.Sender
	Name string
	Body room.Body
}

// ErrUnreachable is for a backend to return when it stands for one that is down or slow. The call is then tried again.
var ErrUnreachable = errors.New("the backend cannot be reached")

// Backend has a function answer the calls to a backend. Any error but ErrUnreachable refuses a call.
func (c *Cluster) Backend(name string, answer func(Call) (any, error)) {
	if c.routing.backends == nil {
		c.routing.backends = map[string]func(Call) (any, error){}
	}
	c.routing.backends[name] = answer
}

// SetNoHost makes rooms' requests find no host for a new room, or find one again.
func (c *Cluster) SetNoHost(none bool) { c.routing.noHost = none }

// SetDelay has each step of a request take so long on its way out, and again on its way back, so
// that a test can act while one is under way. By default they take no time.
func (c *Cluster) SetDelay(d time.Duration) { c.routing.delay = d }

// routing does the routers' part.
type routing struct {
	backends map[string]func(Call) (any, error)
	noHost   bool
	delay    time.Duration
	trips    []*trip
}

// trip is one try at an ask.
type trip struct {
	ask  *clusterpb.Ask
	from *rooms.Room // nil if that room has closed
	due  time.Time
	// While it waits in a room:
	at    *rooms.Room
	conn  rooms.Conn
	reply *roomdv1.Reply
}

func (c *Cluster) send(from *rooms.Room, asks []*clusterpb.Ask) {
	for _, ask := range asks {
		c.routing.trips = append(c.routing.trips, &trip{ask: proto.CloneOf(ask), from: from, due: c.now.Add(c.routing.delay)})
	}
}

func (ro *routing) next() (at time.Time) {
	for _, t := range ro.trips {
		if t.at == nil && (at.IsZero() || t.due.Before(at)) {
			at = t.due
		}
	}
	return at
}

// route reports whether any trip got further.
func (c *Cluster) route() (moved bool) {
	c.t.Helper()
	trips := c.routing.trips
	c.routing.trips = nil
	for _, t := range trips {
		switch {
		case t.due.After(c.now):
		case t.reply != nil:
			c.finish(t)
			moved = true
			continue
		case t.at == nil || c.Room(t.ask.GetRequest().GetTo().GetRoomId()).running() != t.at:
			c.arrive(t)
			moved = true
		}
		c.routing.trips = append(c.routing.trips, t)
	}
	return moved
}

// finish answers the room that asked. A closed room's request goes on by itself, and is not tried again.
func (c *Cluster) finish(t *trip) {
	switch req := t.ask.GetRequest(); {
	case t.from != nil:
		t.from.Answer(c.now, &clusterpb.Answer{Serial: t.ask.GetSerial(), Reply: t.reply})
	case rooms.OnlyFinds(req) && t.reply.GetError() == nil:
		req.To = &roomdv1.Destination{RoomId: t.reply.GetRoomId()}
		c.send(nil, []*clusterpb.Ask{t.ask})
	}
}

func (c *Cluster) turnBack(t *trip, reply *roomdv1.Reply) {
	t.at, t.reply, t.due = nil, reply, c.now.Add(c.routing.delay)
}

func (c *Cluster) arrive(t *trip) {
	c.t.Helper()
	req := t.ask.GetRequest()
	switch to := c.Room(req.GetTo().GetRoomId()); {
	case req.GetKind() == request.Call:
		c.turnBack(t, c.call(t.ask))
	case req.GetTo().GetRoomId() == "":
		c.turnBack(t, c.findOrCreate(t.ask))
	case to == nil:
		c.turnBack(t, rooms.Failed(apierr.New(apierr.NotFound, "there is no room %q", req.GetTo().GetRoomId())))
	case to.closed():
		reply := rooms.LastWord(to.stored, t.ask)
		if reply == nil {
			reply = rooms.Failed(rooms.Closed(to.ID(), to.stored.GetEnding()))
		}
		c.turnBack(t, reply)
	default:
		t.at, t.conn = to.core, c.dial()
		to.core.Attach(c.now, t.conn, &clusterpb.Attach{Ask: proto.CloneOf(t.ask)})
	}
}

// answerTrip takes a room's answer. After a refusal the room is closed, and route asks its tombstone.
func (c *Cluster) answerTrip(conn rooms.Conn, delivery rooms.Delivery) {
	i := slices.IndexFunc(c.routing.trips, func(t *trip) bool { return t.conn == conn })
	if i >= 0 && delivery.Kind == clusterpb.DeliveryKind_DELIVERY_KIND_ENDED {
		reply := new(roomdv1.Reply)
		if err := proto.Unmarshal(delivery.Payload, reply); err != nil {
			c.t.Fatalf("roomtest: decode the reply to a request: %v", err)
		}
		c.turnBack(c.routing.trips[i], reply)
	}
}

func (c *Cluster) call(ask *clusterpb.Ask) *roomdv1.Reply {
	c.t.Helper()
	req := ask.GetRequest()
	backend := c.routing.backends[req.GetBackend()]
	if backend == nil {
		return rooms.Failed(apierr.New(apierr.NotFound, "there is no backend %q: give the cluster one with Cluster.Backend", req.GetBackend()))
	}
	answer, err := backend(Call{ask.GetId(), room.Sender{Room: ask.GetFrom().GetRoomId(), Type: ask.GetFrom().GetType()}, req.GetName(), req.GetBody()})
	switch {
	case errors.Is(err, ErrUnreachable):
		return rooms.Failed(apierr.New(apierr.Unavailable, "%v", err))
	case err != nil:
		return rooms.Failed(apierr.New(apierr.Refused, "%v", err))
	}
	return &roomdv1.Reply{Answer: c.encode("a backend's answer", answer, limits.GameBody)}
}

func (c *Cluster) findOrCreate(ask *clusterpb.Ask) *roomdv1.Reply {
	c.t.Helper()
	req, to := ask.GetRequest(), ask.GetRequest().GetTo()
	r := c.find(func(r *Room) bool { return r.stored.GetSpec().GetRequestId() == ask.GetId() })
	if r == nil {
		r = c.Keyed(to.GetKey())
	}
	switch {
	case r == nil && to.GetType() == "":
		return rooms.Failed(apierr.New(apierr.NotFound, "no open room has the key %q", to.GetKey()))
	case r == nil && c.routing.noHost:
		return rooms.Failed(apierr.New(apierr.NoHost, "cannot create a room of type %q: no host is ready for rooms", to.GetType()))
	case r == nil:
		reserving := ask
		if rooms.OnlyFinds(req) {
			reserving = nil
		}
		var err error
		r, err = c.create(&roomdv1.CreateRoomRequest{
			Type: to.GetType(), RequestId: ask.GetId(), Key: to.GetKey(), Params: to.GetParams(), Properties: to.GetProperties(), ReservedOnly: to.GetReservedOnly(),
		}, rooms.RoomCreator(ask.GetFrom().GetRoomId()), reserving)
		if refused, ok := errors.AsType[*apierr.Error](err); ok {
			return rooms.Failed(refused)
		}
		c.check("create a room of type "+to.GetType(), err)
		r.flush()
	case to.GetType() != "" && r.declared.GetName() != to.GetType():
		return rooms.Failed(apierr.New(apierr.KeyTaken, "the key %q is that of a room of another type", to.GetKey()))
	}
	if r.refused() {
		return rooms.Failed(rooms.Closed(r.ID(), r.stored.GetEnding()))
	}
	return &roomdv1.Reply{RoomId: r.ID()}
}
