// Package authority runs games as an external authority: a dedicated server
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
)

// Config describes an authority.
type Config struct {
	// Uplink's Attach gets its games from Games.
	Uplink uplink.Config
	Games  []engine.Game
	// Log records games that fail, and rooms that are taken away.
	Log *slog.Logger
	// Serving, if set, is called when the authority starts and stops running a room.
	// It must not block or call the authority.
	Serving func(serving bool, detail string)
}

// Authority is one incarnation. It is safe for concurrent use.
type Authority struct {
	cfg     Config
	games   *engine.Set
	uplink  *uplink.Uplink[*runner] // its table of rooms changes only under mu
	running sync.WaitGroup

	mu      sync.Mutex
	hangs   int
	drained bool                         // an operator asks it to stop
	parks   func(*roomdv1.RoomType) bool // which rooms it gives up at once, or nil
	closed  bool                         // it takes no more offers
}

// New checks the games and makes an authority. It starts nothing.
func New(cfg Config) (*Authority, error) {
	games, err := engine.NewSet(cfg.Games)
	if err != nil {
		return nil, err
	}
	cfg.Uplink.Attach.Games = games.Described
	if cfg.Serving == nil {
		cfg.Serving = func(bool, string) {}
	}
	return &Authority{cfg: cfg, games: games, uplink: uplink.New[*runner](cfg.Uplink)}, nil
}

// Run serves until ctx ends or the cluster refuses the authority. Rooms that
// it still has then lose it at once.
func (a *Authority) Run(ctx context.Context) error {
	defer a.running.Wait()
	err := a.uplink.Run(ctx, a.handle)
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, room := range a.uplink.Rooms() {
		a.drop(room.Value, "it has stopped")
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
	r := a.uplink.Room(frame.GetRoomId()).Value
	if r != nil && frame.GetOffer() != nil && r.grant < frame.GetGrant() {
		a.drop(r, "the room has a new grant")
		r = nil
	}
	switch {
	case frame.GetAttached() != nil:
		a.drained = false // the router sends Draining again if a drain still stands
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
	a.uplink.Take(r.id, r.grant, r)
	if a.post(r, offer); a.parks != nil && a.parks(r.declared) {
		// It was offered before the platform received the Shutdown.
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
	if r.gone() {
		return
	}
	a.uplink.Drop(r.id)
	close(r.dropped)
	if r.serving {
		a.cfg.Serving(false, detail)
	}
}

func (a *Authority) noteServing(r *runner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.serving = !r.gone(); r.serving {
		a.cfg.Serving(true, "")
	}
}

func (a *Authority) noteHang() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hangs++
}
