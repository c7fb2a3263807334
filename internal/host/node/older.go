package node

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// requestsSince is the first protocol in which a build knows of other rooms.
const requestsSince = 3

// turnBeforeRequests runs a turn on a stored build of an earlier protocol. That would take a
// room's command for a backend's, and keep an actor whom a room has reserved out of a locked room.
func (i *instance) turnBeforeRequests(turn *roomdv1.Turn) (*roomdv1.Changes, error) {
	given := turn
	for n, event := range given.GetEvents() {
		fromRoom := event.GetCommand().GetFrom() != nil
		if !fromRoom && event.GetJoin().GetReservation() == nil {
			continue
		}
		if turn == given {
			turn = proto.CloneOf(given)
		}
		if fromRoom {
			// The build rejects it, with none of the game's code.
			turn.Events[n].Failed, i.fromRooms[event.GetId()] = true, event.GetCommand().GetName()
		} else {
			turn.Events[n].GetJoin().Reserved = true
		}
	}
	changes, err := i.call(requestTurn, turn, turn.GetInputs())
	for _, outcome := range changes.GetOutcomes() {
		if name, ok := i.fromRooms[outcome.GetEvent()]; ok {
			outcome.Rejection = fmt.Sprintf("unknown command %q: the game takes none from rooms", name)
			delete(i.fromRooms, outcome.GetEvent())
		}
	}
	return changes, err
}
