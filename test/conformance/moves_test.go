package conformance

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var moves = []scenario{
	{"move-followed", moveFollowed},
	{"move-refused", moveRefused},
	{"move-keeps-seat", moveKeepsSeat},
	{"move-after-reload", moveAfterReload},
}

// halls declares the type, and makes two rooms whose game moves a player on request.
func (r *rig) halls() (first, second string) {
	r.Helper()
	return r.room(probe.OfGame("hall"), probe.TickRate(0)), r.player("creator").create(options{}).ID
}

// sendTo has the game of a session's room move the player.
func (p *player) sendTo(session int, id string, keepSeats bool) {
	p.Helper()
	body := convert[json.RawMessage](map[string]any{"Room": id, "KeepSeats": keepSeats})
	p.must(request{Op: "command", Session: session, Name: "onward", Body: body}, nil)
}

// follow returns the number of the session that following from another gives.
func (p *player) follow(from int) int {
	p.Helper()
	return ask[int](p, request{Op: "follow", Session: from})
}

func (p *player) stateOf(session int) state {
	p.Helper()
	return ask[state](p, request{Op: "state", Session: session})
}

// ended waits for the end of one of several sessions, and returns the error's code.
func (p *player) ended(session int) string {
	p.Helper()
	var code string
	cluster.Await(p, func() error {
		if err := p.stateOf(session).Error; err != nil {
			code = err.Code
			return nil
		}
		return errors.New("the session lasts")
	})
	return code
}

func moveFollowed(r *rig) {
	first, second := r.halls()
	link := cluster.NewProxy(r, r.router)
	ann := r.player("ann", link.Addr()).join(first)
	if _, err := ann.try(50*time.Millisecond, request{Op: "follow"}); err == nil {
		r.Fatal("follow gave a session before any move")
	}
	ann.sendTo(1, second, false)
	moved := ann.next("moved")
	r.equal("the move", []any{moved.RoomID, moved.Name, moved.KeepsSeat}, []any{second, "onward", false})

	link.Cut()
	ann.next("recovering")
	if _, err := ann.try(50*time.Millisecond, request{Op: "follow"}); err == nil {
		r.Fatal("follow gave a session with no connection")
	}
	link.Heal()
	ann.next("resumed") // which brings the move again
	r.equal("the old session's error before the arrival", ann.stateOf(1).Error == nil, true)

	racing := make(chan json.RawMessage, 1)
	go func() {
		session, _ := ann.try(cluster.Timeout, request{Op: "follow", Session: 1})
		racing <- session
	}()
	r.equal("the session", ann.follow(1), 2)
	r.equalJSON("the racing call's session", <-racing, "2")
	r.equal("its room", ann.stateOf(2).RoomID, second)
	r.equal("the old session's end", ann.next("ended").Reason, "moved")
	r.equal("the session after that", ann.follow(1), 2)
	r.equal("moved events", len(ann.all("moved")), 1)
	ann.must(request{Op: "leave", Session: 1}, nil)
}

func moveRefused(r *rig) {
	first, second := r.halls()
	ann := r.player("ann").join(first)
	ann.sendTo(1, second, false)
	ann.refused(request{Op: "follow", Options: options{Payload: "refuse"}}, "refused", "not today")
	r.equal("the old session's error", ann.stateOf(1).Error == nil, true)
	ann.must(request{Op: "leave"}, nil)
	ann.refused(request{Op: "follow"}, "left", "")
}

func moveKeepsSeat(r *rig) {
	first, second := r.halls()
	ann := r.player("ann").join(first).join(second)
	ann.sendTo(1, second, true)
	r.equal("the move keeps the seat", ann.next("moved").KeepsSeat, true)
	r.equal("the session that was there already", ann.follow(1), 2)
	r.equal("joins", len(ann.all("joined")), 2)

	ann.must(request{Op: "leave", Session: 2}, nil)
	third := ann.create(options{}).ID
	cluster.Await(r, func() error {
		// The game cannot move a player again until it has heard the end of the last move.
		ann.sendTo(1, third, true)
		_, err := ann.try(time.Second, request{Op: "follow", Session: 1})
		return err
	})
	r.equal("the next move's room", ann.stateOf(3).RoomID, third)
	r.equal("the first session's error", ann.stateOf(1).Error == nil, true)
}

func moveAfterReload(r *rig) {
	first, second := r.halls()
	ann := r.player("ann").join(first)
	ann.sendTo(1, second, false)
	ann.next("moved")
	ann.close()
	// A reloaded page gets the move right after its entry.
	reloaded := r.player("ann").join(first)
	r.equal("the move's room", reloaded.next("moved").RoomID, second)
	r.player("ann").join(second)
	r.equal("the old session's end", reloaded.next("ended").Reason, "moved")
	r.equal("the room that following gives", reloaded.stateOf(reloaded.follow(1)).RoomID, second)
	r.equal("moved events", len(reloaded.all("moved")), 1)
}
