// Package authority runs Go games as an external authority: a dedicated server
// or a master client.
//
// Games run as they do on a host. A panic or a hang costs only its room, which
// resumes from its last snapshot. While a room is out of contact it gets no
// turns, and so stands still.
package authority

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/external/uplink"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Config describes an authority.
type Config struct {
	// Uplink's Attach gets its games from Games.
	Uplink uplink.Config
	Games  []room.Game
	// Log hears of games that fail, and of rooms that are taken away.
	Log *slog.Logger
	// Serving, if set, is told when the authority starts and stops running a room.
	// It must not block or call the authority.
	Serving func(serving bool, detail string)
}

// Authority is one incarnation. It is safe for concurrent use.
type Authority struct {
	cfg     Config
	games   map[string]room.Game
	uplink  *uplink.Uplink
	running sync.WaitGroup

	mu      sync.Mutex
	runners map[string]*runner
	hangs   int
	drained bool                         // an operator asks it to stop
	parks   func(*roomdv1.RoomType) bool // which rooms it gives up at once, or nil
	closed  bool                         // it takes no more offers
}

// Describe checks a list of games, and returns what the cluster is told of them.
func Describe(games []room.Game) (described []*roomdv1.Game, err error) {
	names := map[string]bool{}
	for _, game := range games {
		d, _, err := engine.Describe(game)
		if err != nil {
			return nil, err
		}
		if names[game.Name] {
			return nil, fmt.Errorf("game %q is listed twice", game.Name)
		}
		names[game.Name], described = true, append(described, d)
	}
	return described, nil
}

// New checks the games and makes an authority. It starts nothing.
func New(cfg Config) (_ *Authority, err error) {
	if cfg.Uplink.Attach.Games, err = Describe(cfg.Games); err != nil {
		return nil, err
	}
	if cfg.Serving == nil {
		cfg.Serving = func(bool, string) {}
	}
	a := &Authority{cfg: cfg, games: map[string]room.Game{}, uplink: uplink.New(cfg.Uplink), runners: map[string]*runner{}}
	for _, game := range cfg.Games {
		a.games[game.Name] = game
	}
	return a, nil
}

// Run serves until ctx ends or the cluster refuses the authority. Rooms that
// it still has then lose it at once.
func (a *Authority) Run(ctx context.Context) error {
	defer a.running.Wait()
	err := a.uplink.Run(ctx, a.handle)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range a.runners {
		a.drop(r, "it has stopped")
	}
	return err
}

// Ready is nil while the authority is attached.
func (a *Authority) Ready() error {
	if !a.uplink.Attached() {
		return errors.New("not attached to a router")
	}
	return nil
}

func (a *Authority) handle(frame *roomdv1.BindResponse) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.runners[frame.GetRoomId()]
	if r != nil && frame.GetOffer() != nil && r.grant < frame.GetGrant() {
		a.drop(r, "the room has a new grant")
		r = nil
	}
	switch {
	case frame.GetAttached() != nil:
		a.drained = false // a drain that still stands is told again
	case frame.GetDraining() != nil:
		a.drained = frame.GetDraining().GetReason() != ""
	case r == nil && frame.GetOffer() != nil && !a.closed:
		a.take(frame)
	case r == nil || r.grant != frame.GetGrant():
	case frame.GetRevoked() != nil:
		a.revoke(r, frame.GetRevoked())
	default:
		a.post(r, frame)
	}
}

func (a *Authority) take(offer *roomdv1.BindResponse) {
	r := newRunner(a, offer)
	a.runners[r.id] = r
	if a.post(r, offer); a.parks != nil && a.parks(r.declared) {
		// It was offered before the platform heard of the shutdown.
		a.post(r, releaseDue)
	}
	a.running.Go(r.run)
}

func (a *Authority) revoke(r *runner, revoked *roomdv1.Revoked) {
	reason := revoked.GetReason()
	if reason == roomdv1.RevokeReason_REVOKE_REASON_LOST || reason == roomdv1.RevokeReason_REVOKE_REASON_FAILED {
		r.log().Warn("a room is revoked", "reason", words.Of(reason), "detail", revoked.GetDetail())
	}
	detail := revoked.GetDetail()
	if reason == roomdv1.RevokeReason_REVOKE_REASON_CLOSED {
		detail = "the room closed"
	}
	a.drop(r, detail)
}

// post and drop are called with the lock held.
func (a *Authority) post(r *runner, frame *roomdv1.BindResponse) {
	select {
	case r.inbox <- frame:
	default:
		cause := fmt.Sprintf("%d frames wait for the game", cap(r.inbox))
		_ = r.send(failure(cause, 0)) // it is small
		a.drop(r, cause)
	}
}

func (a *Authority) drop(r *runner, detail string) {
	if a.runners[r.id] != r {
		return
	}
	delete(a.runners, r.id)
	close(r.dropped)
	if r.serving {
		a.cfg.Serving(false, detail)
	}
}

func (a *Authority) noteServing(r *runner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.serving = a.runners[r.id] == r; r.serving {
		a.cfg.Serving(true, "")
	}
}

func (a *Authority) noteHang() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hangs++
}
