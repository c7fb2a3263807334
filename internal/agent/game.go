package agent

import (
	"errors"
	"fmt"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// A game has hung once one call has lasted hangAfter. That is counted in
// steps, so that a pause of the whole process is not held against it.
const (
	hangAfter = 5 * time.Second
	hangStep  = 500 * time.Millisecond
)

// localGame is a room's game in this process. Each call runs on a goroutine of
// its own, so that one which hangs can be left behind. After an error it must
// not be called again.
type localGame struct {
	onHang   func()
	instance *room.Instance
	answers  chan answer
	timer    *time.Timer
}

type answer struct {
	instance *room.Instance
	changes  *roomdv1.Changes
	err      error
}

func (g *localGame) start(game room.Game, start *roomdv1.Start) (*roomdv1.Changes, error) {
	g.answers, g.timer = make(chan answer, 1), time.NewTimer(hangStep)
	a := g.call(func(a *answer) { a.instance, a.changes, a.err = game.Start(start) })
	g.instance = a.instance
	return a.changes, a.err
}

func (g *localGame) turn(turn *roomdv1.Turn) (*roomdv1.Changes, error) {
	a := g.call(func(a *answer) { a.changes, a.err = g.instance.Turn(turn) })
	return a.changes, a.err
}

var (
	errExited = errors.New("the game ended its goroutine")
	errHung   = fmt.Errorf("the game hung: one turn took more than %s", hangAfter)
)

func (g *localGame) call(f func(*answer)) answer {
	go func() {
		a := answer{err: errExited}
		defer func() { g.answers <- a }()
		f(&a)
	}()
	defer g.timer.Stop()
	for range hangAfter / hangStep {
		g.timer.Reset(hangStep)
		select {
		case a := <-g.answers:
			return a
		case <-g.timer.C:
		}
	}
	g.onHang()
	return answer{err: errHung}
}
