package client

import (
	"context"
	"log/slog"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/external/authority"
	"github.com/roomd-dev/roomd/internal/external/uplink"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// IsMaster reports whether this session runs its room's game now. See [JoinOptions.Games].
func (s *Session) IsMaster() bool {
	return read(s, func(c *core) bool { return c.master && c.err == nil })
}

// runCandidacy offers to run each room that the session is placed in, until ctx ends.
func (s *Session) runCandidacy(ctx context.Context, c *Client, games []room.Game) {
	var candidate sync.WaitGroup
	var candidateFor string
	for withdraw := func() {}; ; {
		select {
		case <-s.placed:
		case <-ctx.Done():
		}
		id := read(s, func(c *core) string { return c.placedIn })
		if id == candidateFor && ctx.Err() == nil {
			continue
		}
		withdraw()
		if candidate.Wait(); ctx.Err() != nil {
			return
		}
		term, end := context.WithCancel(ctx)
		candidateFor, withdraw = id, end
		candidate.Go(func() {
			if err := s.runAsMaster(term, c, games, id); err != nil {
				s.change(func(c *core) { c.setMaster(MasterChanged{Detail: "it cannot be the room's master: " + err.Error()}) })
			}
		})
	}
}

func (s *Session) runAsMaster(ctx context.Context, c *Client, games []room.Game, id string) error {
	var token, refused string
	master, err := authority.New(authority.Config{
		Uplink: uplink.Config{
			Addrs: c.addrs(), TLS: c.tls, Attach: &roomdv1.Attach{MasterOf: id},
			Expired: func() bool {
				refused = token
				return c.tokens.source != nil
			},
			Token: func(ctx context.Context) (string, error) {
				var err *Error
				switch token, err = c.tokens.get(ctx, refused); {
				case err == nil:
					return token, nil
				case err.Retryable:
					return "", err
				}
				return "", apierr.New(apierr.BadToken, "%v", err)
			},
		},
		Games: engine.All(games), Log: slog.Default(),
		Serving: func(serving bool, detail string) {
			s.change(func(c *core) { c.setMaster(MasterChanged{Master: serving, Detail: detail}) })
		},
	})
	if err != nil {
		return err
	}
	return master.Run(ctx)
}

// setMaster emits nothing before Joined, which must be the first event.
func (c *core) setMaster(event MasterChanged) {
	if c.master = event.Master; c.err == nil && c.hello.GetResume() {
		c.emit(event)
	}
}
