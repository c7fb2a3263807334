package agent

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// hangAfter is how long one call of a game may last.
const hangAfter = 5 * time.Second

func (r *runner) begin() error {
	if r.grant != nil {
		return r.room.Delegate(&clusterpb.Grant{Id: r.grant.GetId(), Authority: r.grant.GetAuthority(), Secret: []byte(rand.Text())})
	}
	game, ok := r.agent.games[r.declared.GetGame()]
	if !ok {
		return fmt.Errorf("this build has no game %q", r.declared.GetGame())
	}
	r.game = &engine.Guard{HangAfter: hangAfter, OnHang: r.agent.noteHang}
	changes, err := r.game.Start(game, r.room.Start())
	if err != nil {
		return err
	}
	return r.room.Begin(changes)
}

func (r *runner) takeTurn(turn *roomdv1.Turn) {
	changes, err := r.game.Turn(turn)
	if err == nil {
		err = r.room.Apply(changes)
	}
	if err != nil {
		r.log().Error("the game failed; its room goes back to the last snapshot", append([]any{"error", err}, engine.StackOf(err)...)...)
		r.agent.metrics.gameFailures.Inc()
		r.room.Fail(err.Error(), r.game.Handling())
	}
}
