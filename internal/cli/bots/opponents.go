package bots

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/sdk/client"
)

const (
	// maxMatches bounds the rooms that have opponents at one time.
	maxMatches = 16

	opponentPrefix = "bot-"
	seatPoll       = 250 * time.Millisecond
	leaveTimeout   = 2 * time.Second
)

// opponentSpeeds are well under arena's limit, since a bot never hesitates.
var opponentSpeeds = []int32{2, 3, 4}

// Opponents seats bots in arena rooms, slow enough for a person to beat.
type Opponents struct {
	backend *client.Client
	addrs   []string
	closed  chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	matches map[string]bool // the rooms that have opponents
}

// NewOpponents makes Opponents, whose tokens backend signs.
func NewOpponents(backend *client.Client, addrs []string) *Opponents {
	return &Opponents{backend: backend, addrs: addrs, closed: make(chan struct{}), matches: map[string]bool{}}
}

// Add seats a few bots in a room, unless it has them, is full or has closed.
// They leave when nobody else has a seat.
func (o *Opponents) Add(ctx context.Context, roomID string) error {
	room, err := o.backend.Get(ctx, roomID)
	if err != nil {
		return err
	}
	if room.Type != RoomType {
		return apierr.New(apierr.Invalid, "room %s is of type %q: bots play only %s", roomID, room.Type, RoomType)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.matches == nil:
		return apierr.New(apierr.Unavailable, "the router is shutting down")
	case o.matches[roomID]:
		return nil
	case len(o.matches) >= maxMatches:
		return apierr.New(apierr.Limit, "bots already play in %d rooms, which is the limit", maxMatches)
	}
	var seated []*Bot
	for i, speed := range opponentSpeeds {
		var bot *Bot
		if bot, err = join(ctx, o.backend, client.Options{Addrs: o.addrs}, roomID, fmt.Sprint(opponentPrefix, i+1), speed); err != nil {
			break
		}
		seated = append(seated, bot)
	}
	if len(seated) > 0 {
		o.matches[roomID] = true
		o.running.Go(func() { o.playUntilAlone(roomID, seated) })
	}
	if errors.Is(err, client.ErrRoomFull) || errors.Is(err, client.ErrRoomClosed) {
		return nil
	}
	return err
}

func (o *Opponents) playUntilAlone(roomID string, seated []*Bot) {
	for slices.ContainsFunc(seated, (*Bot).hasHumanPlayer) {
		select {
		case <-o.closed:
			// Their seats are held, as the people's are, for the next start.
			for _, bot := range seated {
				bot.Close()
			}
			return
		case <-time.After(seatPoll):
		}
	}
	// Under the lock, so that someone who comes just now waits and gets new bots.
	o.mu.Lock()
	defer o.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	for _, bot := range seated {
		_ = bot.session.Leave(ctx) // failing that, its grace runs out
		bot.Close()
	}
	delete(o.matches, roomID)
}

func (b *Bot) hasHumanPlayer() bool {
	return b.session.Err() == nil && slices.ContainsFunc(b.session.Seats(), func(seat client.Seat) bool {
		return !strings.HasPrefix(seat.Actor, opponentPrefix)
	})
}

// Close drops every bot's connection.
func (o *Opponents) Close() {
	o.mu.Lock()
	o.matches = nil
	o.mu.Unlock()
	close(o.closed)
	o.running.Wait()
}
