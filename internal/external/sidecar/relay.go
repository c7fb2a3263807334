package sidecar

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/external/uplink"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// exitWait keeps the router's connection a moment after the server's has ended.
// A server that exits closes its socket first, and the Goodbye then needs no redial.
const exitWait = 100 * time.Millisecond

// relay passes frames between the server's connection and the cluster.
type relay struct {
	cluster uplink.Config
	log     *slog.Logger
	refused chan error // the cluster's final refusal
	running sync.WaitGroup

	mu       sync.Mutex
	conn     *connection // nil while the server is away
	up       *upstream   // nil before the first Attach, and after a Goodbye
	deadline time.Time   // of the shutdown, once there is one
	draining bool        // the cluster has sent Draining
	finished bool
}

func newRelay(cluster uplink.Config, log *slog.Logger) *relay {
	return &relay{cluster: cluster, log: log, refused: make(chan error, 1)}
}

// fromServer takes one frame. An error ends the connection.
func (r *relay) fromServer(c *connection, req *roomdv1.BindRequest) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case req.GetHeartbeat() != nil || req.GetFrame() == nil:
	case c.sentAttach == (req.GetAttach() != nil):
		return apierr.New(apierr.Invalid, "a connection must begin with an Attach, and has only one")
	case !c.sentAttach:
		return r.attach(c, req.GetAttach())
	case c != r.conn:
		return errReplaced
	case req.GetGoodbye() != nil:
		r.retire()
		r.conn = nil
		return errGoodbye
	case req.GetShutdown() != nil:
		r.up.Shutdown(req.GetShutdown().GetLeft().AsDuration())
	case !c.live:
	case req.GetRoomId() == "" || req.GetGrant() == 0:
		r.reject(c, &malformed{
			cause: errors.New("it lacks its room's id or its grant"), room: req.GetRoomId(),
			harmless: req.GetRedeem() != nil || req.GetDropped() != nil,
		})
	default:
		r.pass(c, req)
	}
	return nil
}

func (r *relay) pass(c *connection, req *roomdv1.BindRequest) {
	if err := r.up.Send(req); err != nil {
		r.reject(c, &malformed{cause: err, room: req.GetRoomId(), grant: req.GetGrant()})
	} else if req.GetAccept() != nil && r.up.Room(req.GetRoomId()).Grant <= req.GetGrant() {
		r.up.Take(req.GetRoomId(), req.GetGrant(), struct{}{})
	}
}

func (r *relay) sendOwn(req *roomdv1.BindRequest) {
	_ = r.up.Send(req) // It fails only for a frame that is too large.
}

var errReplaced = apierr.New(apierr.Refused, "a newer connection has taken this one's place")

func (r *relay) attach(c *connection, attach *roomdv1.Attach) error {
	switch version := attach.GetProtocolVersion(); {
	case r.finished:
		return apierr.New(apierr.Unavailable, "the sidecar is stopping")
	case version != limits.ProtocolVersion:
		err := apierr.New(apierr.ProtocolVersion, "the server speaks protocol version %d, and this sidecar version %d", version, limits.ProtocolVersion)
		r.stop(err)
		return err
	}
	if r.conn != nil {
		r.conn.end(errReplaced)
	}
	r.conn, c.sentAttach = c, true
	flags := r.cluster.Attach
	described := &roomdv1.Attach{
		Name:     cmp.Or(flags.GetName(), attach.GetName()),
		MaxRooms: cmp.Or(flags.GetMaxRooms(), attach.GetMaxRooms()),
		Build:    cmp.Or(flags.GetBuild(), attach.GetBuild()),
		Games:    attach.GetGames(),
	}
	if r.up != nil && proto.Equal(r.up.described, described) {
		// Frames may have gone with the last connection. Reconnecting to the router makes each room send a new Offer.
		r.up.Break("the server has connected again")
	} else {
		r.retire()
		r.startIncarnation(described)
	}
	if shutdown := attach.GetShutdown(); shutdown != nil {
		r.up.Shutdown(shutdown.GetLeft().AsDuration())
	}
	r.up.wake.Raise()
	r.keepOnly(attach.GetHeld())
	return nil
}

// keepOnly makes the server and the relay agree on the rooms that it holds.
func (r *relay) keepOnly(held []*roomdv1.HeldRoom) {
	kept := map[string]bool{}
	for _, claim := range held {
		if known := r.up.Room(claim.GetRoomId()); known.Accepted && known.Grant == claim.GetGrant() {
			kept[known.ID] = true
			continue
		}
		r.conn.push(&roomdv1.BindResponse{RoomId: claim.GetRoomId(), Grant: claim.GetGrant(), Frame: &roomdv1.BindResponse_Revoked{
			Revoked: &roomdv1.Revoked{Reason: roomdv1.RevokeReason_REVOKE_REASON_LOST, Detail: "the room is no longer this authority's"},
		}})
	}
	for _, room := range r.up.Rooms() {
		if !kept[room.ID] {
			r.up.Drop(room.ID)
		}
	}
}

// disconnect lets go of the router too, so that the rooms' authority_grace runs.
func (r *relay) disconnect(c *connection, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c != r.conn {
		return
	}
	r.conn = nil
	up := r.up
	time.AfterFunc(exitWait, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.conn == nil && up != nil && r.up == up {
			r.log.Warn("the server is not connected", "error", cause)
			up.Break(serverAway)
		}
	})
}

const serverAway = "the server is not connected"

func (r *relay) fromCluster(up *upstream, frame *roomdv1.BindResponse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.conn
	switch {
	case up != r.up:
		if frame.GetAttached() != nil {
			up.goodbye()
		}
	case frame.GetAttached() != nil && c == nil:
		up.Break(serverAway)
	case frame.GetAttached() != nil:
		for _, room := range up.Rooms() {
			if !room.Accepted {
				up.Drop(room.ID)
			}
		}
		if !c.live {
			c.live = true
			c.push(frame)
		}
	case r.note(frame) && c != nil && (c.live || frame.GetRevoked() != nil):
		c.push(frame)
	}
}

// note takes the room that a frame offers or drops the one that it revokes, and reports whether the server should get it.
func (r *relay) note(frame *roomdv1.BindResponse) bool {
	id, grant := frame.GetRoomId(), frame.GetGrant()
	switch offer := frame.GetOffer(); {
	case frame.GetDraining() != nil:
		r.draining = frame.GetDraining().GetReason() != ""
	case frame.GetRevoked() != nil && r.up.Room(id).Grant == grant:
		r.up.Drop(id) // under the relay's lock, so that a server which attaches next is not left with it
	case offer == nil || r.up.Room(id).Grant == grant:
	case offer.GetStart().GetState() == nil:
		// The offer has no state because the platform believes that the server holds it, but the server has lost it.
		r.sendOwn(&roomdv1.BindRequest{RoomId: id, Grant: grant, Frame: &roomdv1.BindRequest_Refuse{
			Refuse: &roomdv1.Refuse{Offer: offer.GetId(), Reason: "the server connected again without it"},
		}})
		return false
	default:
		r.up.Take(id, grant, struct{}{})
	}
	return true
}

func (r *relay) stop(refusal error) {
	select {
	case r.refused <- refusal:
	default:
	}
}

func (r *relay) shutDown(left time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.deadline = time.Now().Add(left); r.up != nil {
		r.up.Shutdown(left)
	}
}

// drained reports whether the server has no room, and none is on its way.
func (r *relay) drained() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.up == nil || len(r.up.Rooms()) == 0 && (r.draining || !r.up.Attached())
}

// finish sends Goodbye for a server that has exited.
func (r *relay) finish() {
	r.mu.Lock()
	r.retire()
	r.conn, r.finished = nil, true
	r.mu.Unlock()
	r.running.Wait()
}
