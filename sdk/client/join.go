package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/authority"
	"github.com/roomd-dev/roomd/internal/limits"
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
	// player, the session stands as a master client for as long as it lasts,
	// unless it only watches. A master sees all of the room's state. Its games
	// run on goroutines of their own, and their failures go to slog's default log.
	Games []room.Game
}

// RoomFilter describes the rooms that [Client.JoinOrCreate] accepts.
type RoomFilter struct {
	Type string
	// Properties must all be among the room's own. A new room gets them.
	Properties map[string]string
	// Params go to the game of a new room. The token needs [TokenOptions.Create].
	Params any
}

// Join takes a seat in the room with this id, and returns once the session has
// its first view. It needs a player token. ctx bounds the joining, not the session.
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

// JoinOrCreate is [Client.Join] for any fitting room. If there is none it
// creates one, for which the token must be granted the type.
func (c *Client) JoinOrCreate(ctx context.Context, filter RoomFilter, opts JoinOptions) (*Session, error) {
	if err := cmp.Or(limits.CheckText("the room type", filter.Type), limits.CheckProperties(filter.Properties)); err != nil {
		return nil, invalid(err)
	}
	params, err := encode("the room's params", filter.Params, limits.Params)
	if err != nil {
		return nil, err
	}
	target := &roomdv1.Hello_Filter{Filter: &roomdv1.RoomFilter{Type: filter.Type, Properties: filter.Properties, Params: params}}
	return c.join(ctx, &roomdv1.Hello{Target: target}, opts)
}

func (c *Client) join(ctx context.Context, hello *roomdv1.Hello, opts JoinOptions) (*Session, error) {
	payload, err := encode("the join's payload", opts.Payload, limits.Params)
	if err != nil {
		return nil, err
	}
	if _, err := authority.Describe(opts.Games); err != nil {
		return nil, invalid(err)
	}
	if opts.Spectator {
		opts.Games = nil
	}
	hello.Session, hello.Spectator, hello.Payload = rand.Text(), opts.Spectator, payload
	s, err := c.start(newCore(hello, time.Now()), slices.Clone(opts.Games))
	if err != nil {
		return nil, err
	}
	var refused *Error
	if s.wait(ctx, func() bool {
		if s.core.view == nil {
			refused = s.core.err
		}
		return s.core.view != nil || refused != nil
	}) != nil {
		s.Close()
		return nil, gaveUp(ctx, s.delay())
	}
	if refused != nil {
		s.Close()
		return nil, refused
	}
	return s, nil
}

func (c *Client) start(core *core, games []room.Game) (*Session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	life, end := context.WithCancelCause(c.life)
	s := &Session{core: core, end: end, done: make(chan struct{}), sendable: make(chan struct{}, 1), placed: make(chan struct{}, 1)}
	c.sessions.Go(func() { s.run(life, c) })
	if len(games) > 0 {
		c.sessions.Go(func() { s.stand(life, c, games) })
	}
	return s, nil
}

// delay says what kept a closed session from entering its room.
func (s *Session) delay() *Error {
	if s.core.waitsFor != "" {
		return refusal(ErrUnavailable, "the room is recovering: %s", s.core.waitsFor)
	}
	return cmp.Or(s.failure, refusal(ErrUnavailable, "the room has not let the session in"))
}
