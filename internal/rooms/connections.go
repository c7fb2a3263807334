package rooms

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Conn names one attachment of a player's connection. It is never used twice.
type Conn struct {
	Link uint64
	ID   uint64
}

// client is an attached connection.
type client struct {
	conn    Conn
	actor   string
	hello   *roomdv1.Hello
	session *session // nil until it has one
	entered bool

	// For BlindSeat.
	enteredAt time.Duration // by the room's clock
	hasLooked bool

	view      world.View
	sentTick  uint64
	sentInput uint32
	held      [][]byte // messages that wait for its entry
	heldBytes int
}

// connections is a room's attached connections, and the frames that wait to go to them.
type connections struct {
	byConn map[Conn]*client
	// holds is set under `durability: seen`, where output waits until the state that it shows is stored.
	holds bool

	queued               []Delivery // since releaseOrHold
	afterNext, afterThis []Delivery // wait for the next entry, and for the one in flight
	heldBytes            int
	released             []Delivery
}

// connect makes c the session's connection, unless a later one is open. A
// router may reattach a connection that its client has long given up.
func (cs *connections) connect(s *session, c *client) bool {
	superseded := apierr.New(apierr.Unavailable, "a newer connection of this session is open")
	if old := s.client; old != nil {
		if old.hello.GetAttempt() > c.hello.GetAttempt() {
			cs.refuse(c, superseded)
			return false
		}
		cs.refuse(old, superseded)
	}
	s.client, c.session = c, s
	return true
}

// dismiss ends a connection and its session.
func (cs *connections) dismiss(c *client, ended *roomdv1.Ended) {
	if cs.forget(c) {
		cs.deliver(c, clusterpb.DeliveryKind_DELIVERY_KIND_ENDED, encode(&roomdv1.PlayResponse{
			Frame: &roomdv1.PlayResponse_Ended{Ended: ended},
		}))
	}
}

// refuse ends a connection with an error.
func (cs *connections) refuse(c *client, err *apierr.Error) {
	if cs.forget(c) {
		cs.queued = append(cs.queued, Delivery{
			Kind: clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED, To: []Recipient{{Conn: c.conn}}, Error: err.Detail,
		})
	}
}

func (cs *connections) forget(c *client) bool {
	if cs.byConn[c.conn] != c {
		return false
	}
	delete(cs.byConn, c.conn)
	if c.session != nil && c.session.client == c {
		c.session.client = nil
	}
	return true
}

// sorted lists the attached connections in a fixed order, so that runs repeat exactly.
func (cs *connections) sorted() []Conn {
	return slices.SortedFunc(maps.Keys(cs.byConn), byConn)
}

func byConn(a, b Conn) int { return cmp.Or(cmp.Compare(a.Link, b.Link), cmp.Compare(a.ID, b.ID)) }

func (cs *connections) refuseAtOnce(conn Conn, err *apierr.Error) {
	cs.sendAtOnce(Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_REFUSED, To: []Recipient{{Conn: conn}}, Error: err.Detail})
}
