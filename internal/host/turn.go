package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/host/node"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// hangAfter is how long one call of a game may last.
const hangAfter = 5 * time.Second

// findGame waits until the room's build has started, if it is a deployed one. That is held until ctx ends.
func (r *runner) findGame(ctx context.Context) (err error) {
	switch {
	case r.grant != nil:
	case r.build == "":
		r.game, err = r.agent.games.Find(r.declared.GetGame())
	default:
		var build *node.Build
		if build, err = r.agent.builds.await(ctx, r.build); err == nil && r.suspect {
			build.Suspect(r.id)
		}
		r.game = build
	}
	return err
}

func (r *runner) begin() error {
	if r.agent.cfg.Development {
		r.room.EnableDevelopment()
	}
	if r.agent.cfg.Debugging {
		r.room.EnableDebugging()
	}
	if r.room.Lingers() {
		return r.room.Linger()
	}
	if r.grant != nil {
		return r.room.Delegate(&clusterpb.Grant{Id: r.grant.GetId(), Authority: r.grant.GetAuthority(), Secret: []byte(rand.Text())})
	}
	changes, err := r.start(r.room.Start())
	if err != nil {
		return err
	}
	return r.room.Begin(changes)
}

func (r *runner) start(start *roomdv1.Start) (*roomdv1.Changes, error) {
	r.guard.Close()
	r.guard = &engine.Guard{HangAfter: hangAfter, OnHang: r.agent.noteHang}
	if r.agent.cfg.Debugging {
		r.guard.HangAfter = math.MaxInt64
	}
	return r.guard.Start(r.game, start)
}

func (r *runner) takeTurn(turn *roomdv1.Turn) {
	changes, err := r.guard.Turn(turn)
	event, input := r.guard.Handling()
	if errors.Is(err, engine.ErrLost) {
		changes, err = r.start(r.room.Retake(turn))
	} else if err != nil {
		if start := r.room.Restart(err.Error(), event, input); start != nil {
			changes, err = r.start(start)
		}
	}
	if err == nil {
		err = r.room.Apply(changes)
	}
	if err != nil && r.ctx.Err() == nil {
		r.log().Error("the game failed; its room goes back to the last snapshot", append([]any{"error", err}, engine.StackOf(err)...)...)
		r.agent.metrics.gameFailures.Inc()
		r.room.Fail(err.Error(), event)
	}
}

// logFaults counts and logs the frames that the room skipped, and in development a seat that sees nothing.
func (r *runner) logFaults() {
	if n := r.room.DroppedInputs(); n > 0 {
		r.agent.metrics.droppedInputs.Add(float64(n))
	}
	if actor, from, found := r.room.BlindSeat(); found {
		cause := "the game has not said where it looks from: call room.look (in Go, LookFrom) at a join, and in resumed for seats that older code gave"
		if from != "" {
			cause = fmt.Sprintf("it looks from %q, and no entity with a position has that id", from)
		}
		r.log().Warn("a seat sees no entity that has a position", "actor", actor, "error", cause)
	}
	for _, fault := range r.room.Faults() {
		if fault.GetUnreadable() {
			r.agent.metrics.unreadableInputs.Inc()
		} else {
			r.agent.metrics.containedFailures.Inc()
		}
		if fault.Log {
			engine.LogFault(r.log(), fault.Fault)
		}
	}
}
