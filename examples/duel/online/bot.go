package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/hosted"
)

const printEvery = 60 // frames

// timed is a duel that stands still after its last frame, so that any confirmed
// state from then on gives the same score.
type timed struct {
	duel.Game
	left uint32 // frames
}

func (g *timed) Step(inputs []rollback.Input) {
	if g.left > 0 {
		g.left--
		g.Game.Step(inputs)
	}
}

func (g *timed) Save(buf []byte) []byte {
	return binary.BigEndian.AppendUint32(g.Game.Save(buf), g.left)
}

func (g *timed) Restore(state []byte) error {
	end := max(0, len(state)-4)
	if err := g.Game.Restore(state[:end]); err != nil {
		return err
	}
	g.left = binary.BigEndian.Uint32(state[end:])
	return nil
}

func (g *timed) Hash() uint64 { return g.Game.Hash() ^ uint64(g.left) }

func play(ctx context.Context, room *client.Session, frames int, out *log.Logger) error {
	who := room.Actor()
	out.Printf("%s is in room %s", who, room.RoomID())
	game := &timed{left: uint32(frames)}
	match, err := hosted.Join(ctx, room, func(seed uint64, _ int) rollback.Game {
		game.Game = *duel.New(seed)
		return game
	}, hosted.Options{Delay: 2, Window: 12})
	if err != nil {
		return err
	}
	if slots := len(match.Status().Slots); slots != duel.Players {
		return fmt.Errorf("the room has %d slots, and a duel needs %d", slots, duel.Players)
	}
	ticker := time.NewTicker(match.TickInterval())
	defer ticker.Stop()
	session, printed, finished := match.Session(), 0, false
	for err == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
		err = match.Tick(chase(&game.Game, match.Slot()))
		for ; printed+printEvery <= session.Confirmed(); printed += printEvery {
			if hash, ok := session.Hash(printed + printEvery); ok {
				out.Printf("%s: frame %d hash %016x epoch %d", who, printed+printEvery, hash, room.View().Epoch)
			}
		}
		// By now the game has stopped, and the frames before that are final.
		if err == nil && !finished && match.Slot() >= 0 && game.left == 0 && session.Confirmed() >= frames {
			finished, err = true, match.Finish(fmt.Sprintf("%d to %d", game.Balls[0].Score, game.Balls[1].Score))
		}
	}
	if !errors.Is(err, client.ErrRoomClosed) {
		return err
	}
	return printResult(ctx, room, out)
}

func printResult(ctx context.Context, room *client.Session, out *log.Logger) error {
	var result hosted.Result
	for event := range room.Events(ctx) {
		if ended, ok := event.(client.Ended); ok && ended.Ending != nil {
			if err := ended.Ending.Result.Decode(&result); err != nil {
				return err
			}
		}
	}
	out.Printf("%s: %s %s, players %v, %d diverged", room.Actor(), result.How, result.Outcome, result.Actors, len(result.Diverged))
	return nil
}

// chase steers a ball toward the prize.
func chase(game *duel.Game, slot int) rollback.Input {
	if slot < 0 {
		return 0
	}
	ball, across, down := game.Balls[slot].Position, duel.Left, duel.Up
	if ball.X < game.Prize.X {
		across = duel.Right
	}
	if ball.Y < game.Prize.Y {
		down = duel.Down
	}
	return across | down
}
