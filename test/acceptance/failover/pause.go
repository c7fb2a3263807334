package failover

import (
	"fmt"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestThePauseOfAHungGameIncludesTheHang(t *testing.T) {
	const hangAfter = 5 * time.Second
	r := start(t, small)
	ann := r.play()
	ann.Trip(probe.Hang)
	ann.AwaitResume(client.CauseFailover)
	cluster.Await(t, func() error {
		resp, err := r.Operator.ListMoves(t.Context(), &roomdv1.ListMovesRequest{RoomId: ann.RoomID()})
		if moves := resp.GetMoves(); err == nil && (len(moves) != 1 || moves[0].GetPause().AsDuration() < hangAfter) {
			err = fmt.Errorf("the moves are %v, want one with a pause of at least %s", moves, hangAfter)
		}
		return err
	})
}
