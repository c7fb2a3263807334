// Package uplink is an external authority's connection to the binding.
//
// An Uplink stands for one incarnation. It goes from router to router, and
// tells each which rooms it holds. It repeats no frame: what is lost with a
// connection is made good by the Accept that answers the room's next Offer.
package uplink

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// backlog is how many bytes may wait to be sent. Past it, the connection is given up.
const backlog = 256 << 20

// Config says where the cluster is and who attaches to it.
type Config struct {
	// Addrs holds the routers' gRPC addresses, to be tried in turn.
	Addrs []string
	// TLS secures connections. With nil they are plain text.
	TLS *tls.Config
	// Token is asked before each connection. Its errors are retried, unless
	// they are an apierr.Error that is not retryable.
	Token func(context.Context) (string, error)
	// Expired, if set, is told that a router called the last token expired, and
	// reports whether Token may have another. A second such refusal in a row is final.
	Expired func() bool
	// Attach gives the name, games, max_rooms, build and master_of.
	Attach *roomdv1.Attach
	// Log may be nil.
	Log *slog.Logger
}

// Uplink is safe for concurrent use.
type Uplink struct {
	cfg         Config
	incarnation string
	started     time.Time

	mu       sync.Mutex
	attempt  uint32
	held     map[string]*heldRoom
	deadline time.Time   // of the shutdown, once there is one
	conn     *connection // nil between connections
}

type heldRoom struct {
	grant       uint32
	interrupted bool
}

// New makes an incarnation. It starts nothing.
func New(cfg Config) *Uplink {
	if cfg.Log == nil {
		cfg.Log = slog.New(slog.DiscardHandler)
	}
	return &Uplink{cfg: cfg, incarnation: rand.Text(), started: time.Now(), held: map[string]*heldRoom{}}
}

// Send queues a frame about a room, which the caller must not change
// afterwards. It never blocks, and fails only for a frame that is too large.
// Between connections frames are dropped, and so are those of an interrupted
// room until it answers an Offer.
func (u *Uplink) Send(req *roomdv1.BindRequest) error {
	size := proto.Size(req)
	if err := limits.CheckSize("the frame", size, limits.BindRequest); err != nil {
		return apierr.New(apierr.Invalid, "%v", err)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	switch room := u.held[req.GetRoomId()]; {
	case req.GetAccept() != nil && (room == nil || room.grant <= req.GetGrant()):
		u.held[req.GetRoomId()] = &heldRoom{grant: req.GetGrant(), interrupted: u.conn == nil}
	case room == nil || room.grant != req.GetGrant() || req.GetFail() != nil:
	case req.GetRefuse() != nil:
		room.interrupted = u.conn == nil
	case room.interrupted:
		return nil
	}
	u.queue(req, size)
	return nil
}

func (u *Uplink) queue(req *roomdv1.BindRequest, size int) {
	c := u.conn
	if c == nil {
		return
	}
	if c.queued += size; c.queued > backlog {
		c.end(apierr.New(apierr.Unavailable, "more than %d bytes wait to be sent", backlog))
		return
	}
	c.queue = append(c.queue, req)
	select {
	case c.sendable <- struct{}{}:
	default:
	}
}

// Shutdown asks to be drained within left. The first deadline stands.
func (u *Uplink) Shutdown(left time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.deadline.IsZero() {
		u.deadline = time.Now().Add(left)
		u.queue(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Shutdown{Shutdown: u.shutdown()}}, 0)
	}
}

func (u *Uplink) shutdown() *roomdv1.Shutdown {
	if u.deadline.IsZero() {
		return nil
	}
	return &roomdv1.Shutdown{Left: durationpb.New(max(0, time.Until(u.deadline)))}
}

// Break ends the connection with no Goodbye, so that the rooms' authority_grace runs. Run then makes another.
func (u *Uplink) Break(cause string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.conn != nil {
		u.conn.end(apierr.New(apierr.Unavailable, "%s", cause))
	}
}

// Held counts the rooms that have been accepted and not revoked.
func (u *Uplink) Held() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.held)
}

// Attached reports whether a router has the authority now.
func (u *Uplink) Attached() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.conn != nil && u.conn.attached
}

// open makes c the connection, with an Attach as its first frame.
func (u *Uplink) open(c *connection) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.attempt++
	attach := proto.CloneOf(u.cfg.Attach)
	attach.ProtocolVersion, attach.Incarnation, attach.Attempt = limits.ProtocolVersion, u.incarnation, u.attempt
	attach.Age, attach.Shutdown, attach.Held = durationpb.New(time.Since(u.started)), u.shutdown(), nil
	for id, room := range u.held {
		attach.Held = append(attach.Held, &roomdv1.HeldRoom{RoomId: id, Grant: room.grant})
	}
	u.conn = c
	u.queue(&roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Attach{Attach: attach}}, 0)
}

// close forgets the connection, and returns an Interrupted for each room that was using it.
func (u *Uplink) close() (news []*roomdv1.BindResponse) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.conn = nil
	for id, room := range u.held {
		if !room.interrupted {
			room.interrupted = true
			news = append(news, &roomdv1.BindResponse{
				RoomId: id, Grant: room.grant, Frame: &roomdv1.BindResponse_Interrupted{Interrupted: &roomdv1.Interrupted{}},
			})
		}
	}
	return news
}

// note keeps the list of held rooms in step with a frame. It may return a frame to follow it.
func (u *Uplink) note(frame *roomdv1.BindResponse) *roomdv1.BindResponse {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch room := u.held[frame.GetRoomId()]; {
	case frame.GetAttached() != nil:
		u.conn.attached = true
	case room == nil || room.grant != frame.GetGrant():
	case frame.GetInterrupted() != nil:
		room.interrupted = true
	case frame.GetRevoked() != nil:
		delete(u.held, frame.GetRoomId())
	case frame.GetRefused() != nil:
		// The Accept came after the grant's end, so no Revoked is left to come.
		delete(u.held, frame.GetRoomId())
		return &roomdv1.BindResponse{RoomId: frame.GetRoomId(), Grant: frame.GetGrant(), Frame: &roomdv1.BindResponse_Revoked{
			Revoked: &roomdv1.Revoked{Reason: roomdv1.RevokeReason_REVOKE_REASON_LOST, Detail: frame.GetRefused().GetMessage()},
		}}
	}
	return nil
}
