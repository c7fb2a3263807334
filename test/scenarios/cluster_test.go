package scenarios

import (
	"errors"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

var aQueue = room.Sender{Room: "queue", Type: "roomd.queue"}

// actInCluster runs the verbs that concern other rooms and backends.
func (r *run) actInCluster(verb string, args []any) (answer room.Body, err error) {
	switch c := r.room.Cluster(); verb {
	case "bank": // what that backend does from now on
		c.Backend("bank", func(call roomtest.Call) (any, error) {
			r.calls = append(r.calls, []any{call.From.Room, call.Name, call.Body})
			switch args[0] {
			case "refuses":
				return nil, errors.New("no funds")
			case "is down":
				return nil, roomtest.ErrUnreachable
			}
			return call.Body, nil
		})
	case "delay":
		c.SetDelay(millis(args[0].(int)))
	case "noHost":
		c.SetNoHost(args[0].(bool))
	case "reserve": // actors, and one payload for them all
		places := room.Places(as[[]room.Actor](args[0])...)
		for i := range places {
			places[i].Payload = append(args, nil)[1]
		}
		err = r.room.Reserve(aQueue, places...)
	case "fromRoom":
		return r.room.CommandFrom(aQueue, "do", args)
	default:
		return r.play(verb, args[0].(string), args[1:])
	}
	return nil, err
}
