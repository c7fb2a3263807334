package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// JoinOptions say how to join a room.
type JoinOptions struct {
	// Spectator asks for a seat that only watches.
	Spectator bool
	// Payload goes to the game, for its decision to admit the actor.
	Payload any
	// Games are those that this client can run. In a room whose authority is a
	// player, the session is a candidate for master client for as long as it lasts,
	// unless it only watches. A master sees all of the room's state. Its games
	// run on goroutines of their own, and their failures go to slog's default log.
	Games []room.Game
	// Progress is called with how much of a large view has arrived, from 0 to 1, at the
	// join and at each resume. It runs on the session's goroutine, and must not block.
	Progress func(done float64)
}

// RoomFilter describes the rooms that [Client.JoinOrCreate] accepts.
type RoomFilter struct {
	Type string
	// Key accepts only the room that players have made of this type under this name,
	// whose [Room.Key] is "~TYPE/NAME". Properties are then only for a new room.
	Key string
	// Properties must all be among the room's own. A new room gets them.
	Properties map[string]string
	// Params go to the game of a new room. The token needs [TokenOptions.Create].
	Params any
}

// Join takes a seat in the room with this id, and returns once the session has
// its first view. It needs a player token. ctx bounds the joining, not the session;
// the largest view takes over a minute at 500 kbit/s.
//
// If the actor has a seat there already, the new session takes it over, and the
// old one ends with [ErrReplaced]. Of one client's joins, the later call wins.
func (c *Client) Join(ctx context.Context, roomID string, opts JoinOptions) (*Session, error) {
	if err := limits.CheckText("the room's id", roomID); err != nil {
		return nil, invalid(err)
	}
	return c.join(ctx, &roomdv1.Hello{Target: &roomdv1.Hello_RoomId{RoomId: roomID}}, opts)
}

// JoinKey is [Client.Join] for the open room with this key.
func (c *Client) JoinKey(ctx context.Context, key string, opts JoinOptions) (*Session, error) {
	if err := limits.CheckText("the key", key); err != nil {
		return nil, invalid(err)
	}
	return c.join(ctx, &roomdv1.Hello{Target: &roomdv1.Hello_Key{Key: key}}, opts)
}

// JoinCode is [Client.Join] for the open room with this invite code, which may be
// in any case, and have spaces or dashes.
func (c *Client) JoinCode(ctx context.Context, code string, opts JoinOptions) (*Session, error) {
	if err := limits.CheckText("the invite code", code); err != nil {
		return nil, invalid(err)
	}
	return c.join(ctx, &roomdv1.Hello{Target: &roomdv1.Hello_Code{Code: code}}, opts)
}

// JoinOrCreate is [Client.Join] for any fitting room. If there is none it
// creates one, for which the token must be granted the type.
func (c *Client) JoinOrCreate(ctx context.Context, filter RoomFilter, opts JoinOptions) (*Session, error) {
	return c.joinFilter(ctx, filter, false, opts)
}

// CreateWithCode makes an unlisted room with an invite code, and joins it. Share
// [Session.Code]. The token must be granted the type, and the filter has no key.
func (c *Client) CreateWithCode(ctx context.Context, filter RoomFilter, opts JoinOptions) (*Session, error) {
	return c.joinFilter(ctx, filter, true, opts)
}

func (c *Client) joinFilter(ctx context.Context, filter RoomFilter, code bool, opts JoinOptions) (*Session, error) {
	err := cmp.Or(limits.CheckText("the room type", filter.Type), limits.CheckProperties(filter.Properties))
	if filter.Key != "" {
		err = cmp.Or(err, limits.CheckText("the key", filter.Key))
	}
	if err != nil {
		return nil, invalid(err)
	}
	params, err := encode("the room's params", filter.Params, limits.Params)
	if err != nil {
		return nil, err
	}
	target := &roomdv1.Hello_Filter{Filter: &roomdv1.RoomFilter{
		Type: filter.Type, Properties: filter.Properties, Params: params, Key: filter.Key, Code: code,
	}}
	return c.join(ctx, &roomdv1.Hello{Target: target}, opts)
}

func (c *Client) join(ctx context.Context, hello *roomdv1.Hello, opts JoinOptions) (*Session, error) {
	payload, err := encode("the join's payload", opts.Payload, limits.Params)
	if err != nil {
		return nil, err
	}
	if _, err := engine.NewSet(engine.All(opts.Games)); err != nil {
		return nil, invalid(err)
	}
	if opts.Spectator {
		opts.Games = nil
	}
	hello.Spectator = opts.Spectator
	s, earlier, err := c.start(hello, payload, opts)
	if err != nil {
		return nil, err
	}
	defer earlier.release()
	var refused *Error
	if s.wait(ctx, func() bool {
		if s.core.view == nil {
			refused = s.core.err
		}
		return s.core.view != nil || refused != nil
	}) != nil {
		s.Close()
		return nil, gaveUp(ctx, s.joinFailure())
	}
	if refused != nil {
		s.Close()
		return nil, refused
	}
	return s, nil
}

func (c *Client) start(request *roomdv1.Hello, payload []byte, opts JoinOptions) (*Session, predecessors, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, nil, context.Cause(c.life)
	}
	c.joins++
	hello := proto.CloneOf(request)
	hello.Session, hello.Payload = fmt.Sprintf("%s#%d", c.id, c.joins), payload
	life, end := context.WithCancelCause(c.life)
	s := &Session{
		core: newCore(hello, time.Now()), request: proto.CloneOf(request), number: c.joins, progress: opts.Progress,
		end: end, done: make(chan struct{}), sendable: task.NewSignal(), placed: task.NewSignal(),
	}
	s.core.moves.client = c
	earlier := c.findPredecessors(request)
	c.open[s] = true
	c.sessions.Go(func() {
		if id := earlier.await(life); id != "" && request.GetFilter() != nil {
			s.change(func(c *core) { c.hello.Target = &roomdv1.Hello_RoomId{RoomId: id} })
		}
		s.run(life, c)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, s)
	})
	if games := slices.Clone(opts.Games); len(games) > 0 {
		c.sessions.Go(func() { s.runCandidacy(life, c, games) })
	}
	return s, earlier, nil
}

// joinFailure returns what kept a closed session from entering its room.
func (s *Session) joinFailure() *Error {
	if s.core.recoveryDetail != "" {
		return refusal(ErrUnavailable, "the room is recovering: %s", s.core.recoveryDetail)
	}
	if s.arrived > 0 {
		return refusal(ErrUnavailable, "the link is slow: %.0f%% of the room's view has arrived", 100*s.arrived)
	}
	return cmp.Or(s.failure, refusal(ErrUnavailable, "the room has not let the session in"))
}
