package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/promises"
)

const (
	queueName = "duel"
	// maxTickets is even, so that every ticket can get a match.
	maxTickets  = 4
	ticketEvery = 1500 * time.Millisecond
)

// startQueue creates a queue for matches of a type, and has players take tickets while the faults go on.
func (w *world) startQueue(match *roomdv1.RoomType) {
	w.matchOf = map[string]string{}
	w.startJob("fill a queue", func() {
		w.declare(match)
		// No fault lasts this long, so nobody has an excuse for losing a ticket.
		const patience = queue.Duration(5 * time.Minute)
		declared := queue.Declaration{Name: queueName, Type: match.GetName(), Teams: 2, TeamSize: 1, Hold: patience, Grace: patience}
		created, _ := retryRequest(w, func(n *node) func(context.Context, *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
			return n.rooms.CreateRoom
		}, &roomdv1.CreateRoomRequest{Type: queue.Name, Key: queue.Key(queueName), Params: w.encode(declared), RequestId: queueName})
		for i := range maxTickets {
			task.Sleep(w.backend.ctx, upTo(w.random, ticketEvery))
			w.takeTicket(created.GetRoom().GetId(), fmt.Sprint("queuer-", i))
		}
	})
}

// takeTicket has an actor wait in the queue, and then play in its match. The run waits until it has entered that.
func (w *world) takeTicket(queueID, actor string) {
	// The promises about a probe's state do not apply to a queue's.
	holder := w.newPlayer(queueID, actor, new(promises.History))
	var inMatch *player
	holder.self.spawn(func() {
		for i := w.random.IntN(len(w.routers)); !holder.over; i++ {
			holder.connect(w.routers[i%len(w.routers)])
			holder.holdTicket(func(match string) {
				if inMatch == nil {
					inMatch = w.addPlayer(match, actor)
				} else if first := inMatch.hello.GetRoomId(); first != match {
					w.must(fmt.Errorf("one outcome: %s was sent to room %s and to room %s", actor, first, match))
				}
			})
			holder.conn.Close()
			task.Sleep(holder.self.ctx, retryPause)
		}
	})
	w.startJob("find a match for "+actor, func() {
		for inMatch == nil || !inMatch.hello.GetResume() {
			task.Sleep(w.backend.ctx, commandEvery)
		}
		w.matchOf[actor] = inMatch.hello.GetRoomId()
	})
}

// holdTicket returns when the connection is of no more use.
func (p *player) holdTicket(moved func(match string)) {
	for pinged := false; !p.over; {
		data, err := p.conn.read(pingAfter)
		if errors.Is(err, errReadTimeout) && !pinged {
			pinged = p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Ping{Ping: new(roomdv1.Ping)}}) == nil
			continue
		} else if err != nil {
			return
		}
		resp := new(roomdv1.PlayResponse)
		p.must(proto.Unmarshal(data, resp))
		switch pinged = false; frame := resp.GetFrame().(type) {
		case *roomdv1.PlayResponse_Entered:
			p.hello.Resume, p.hello.Epoch = true, frame.Entered.GetEpoch()
		case *roomdv1.PlayResponse_Moved:
			moved(frame.Moved.GetRoomId())
		case *roomdv1.PlayResponse_Ended:
			p.over = true
		}
	}
}

// checkMatches requires that whoever a match's room was told of has played there, and arrived once.
func (w *world) checkMatches() (err error) {
	arrivals := 0
	for id, notes := range w.history.Notes() {
		for _, note := range notes {
			if note.Placement == nil {
				continue
			}
			arrivals++
			for _, actor := range slices.Concat(note.Placement.Teams...) {
				if played := w.matchOf[string(actor)]; played != id {
					err = fmt.Errorf("one outcome: %s is in the match of room %s, and played in room %q", actor, id, played)
				}
			}
		}
	}
	if arrivals != len(w.matchOf) {
		return fmt.Errorf("one outcome: %d players were matched, and their rooms have stored %d arrivals", len(w.matchOf), arrivals)
	}
	return err
}
