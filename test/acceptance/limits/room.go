package limits

import (
	"errors"
	"fmt"
	"regexp"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (suite) TestACommandThatOverfillsTheStateCostsNothingElse(t *testing.T) {
	t.Parallel()
	for limit, tooMuch := range map[int]probe.Command{
		limits.State:    probe.Pad{Bytes: limits.State + 1},
		limits.Entities: probe.Spawn{N: limits.Entities},
	} {
		ann := probe.Join(t, shared, newRoom(t), "ann", router().GRPC)
		cluster.Check(t, ann.Count(3))
		ann.Do(probe.Save{})
		err := ann.Send(tooMuch).Answer(probe.Context(t), nil)
		if !errors.Is(err, client.ErrRejected) {
			t.Errorf("%T: got %v, want a rejection", tooMuch, err)
		}
		cluster.Await(t, func() error {
			if !regexp.MustCompile(fmt.Sprintf(`game failed.*(limit is %d|%[1]d entities)`, limit)).MatchString(shared.Hosts[0].Log()) {
				return fmt.Errorf("the host's log does not name the limit of %d", limit)
			}
			return nil
		})
		cluster.Check(t, ann.Count(3))
		ann.CheckLedger()
	}
}

func (suite) TestAHostTakesOnlySoManyRooms(t *testing.T) {
	t.Parallel()
	ctx, c := probe.Context(t), cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: cluster.Spec{Flags: []string{"--max-rooms=2"}}})
	create := func() (*roomdv1.CreateRoomResponse, error) {
		return c.Rooms.CreateRoom(ctx, &roomdv1.CreateRoomRequest{Type: "tally"})
	}
	first := cluster.Must(create())(t)
	cluster.Must(create())(t)
	_, err := create()
	refused(t, err, apierr.NoHost, "full")
	cluster.Must(c.Rooms.CloseRoom(ctx, &roomdv1.CloseRoomRequest{Id: first.GetRoom().GetId()}))(t)
	cluster.Await(t, func() error {
		_, err := create()
		return err
	})
}
