package failover

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func (r *rig) hasLog(id string) bool {
	r.t.Helper()
	return slices.Contains(cluster.Must(r.logs.Rooms(probe.Context(r.t)))(r.t), id)
}

func (r *rig) awaitForgotten(id string) {
	r.t.Helper()
	cluster.Await(r.t, func() error {
		if room, err := r.admin.Get(probe.Context(r.t), id); !errors.Is(err, client.ErrNotFound) {
			return errors.Join(err, fmt.Errorf("room %s is still known: %+v", id, room))
		}
		return nil
	})
}

var shortRetention = cluster.Options{Routers: 1, Hosts: 1, Router: cluster.Spec{Flags: []string{"--retention=2s"}}}

func (suite) TestACorruptLogClosesItsRoomAndAMissingOneDoesNot(t *testing.T) {
	r := start(t, shortRetention)
	corrupt, empty, healthy := r.play(), r.play(), r.play()
	r.Host("host-1").Kill()
	probe.AwaitRecovering(t, r.admin, healthy.RoomID(), "")
	r.corrupt(corrupt.RoomID())
	cluster.Check(t, r.logs.Remove(t.Context(), empty.RoomID()))
	r.addHost("host-2")

	corrupt.AwaitEnding(client.CloseUnreadable)
	probe.AwaitRecovering(t, r.admin, empty.RoomID(), "its stored state is missing")
	cluster.Must(r.admin.CloseRoom(probe.Context(t), empty.RoomID(), ""))(t)
	empty.AwaitEnding(client.CloseRequested)
	healthy.AwaitResume(client.CauseFailover)
	healthy.CheckLedger()

	r.awaitForgotten(corrupt.RoomID())
	if _, err := r.logs.Read(t.Context(), corrupt.RoomID()); !errors.Is(err, snapshot.ErrUnreadable) || !r.hasLog(corrupt.RoomID()) {
		t.Errorf("the corrupt log was changed or removed: reading it gives %v", err)
	}
	if r.hasLog(empty.RoomID()) {
		t.Error("the empty log was begun again")
	}
}

func (suite) TestRetentionRemovesOnlyClosedRooms(t *testing.T) {
	r := start(t, shortRetention)
	// With no tick rate, the open room's last write is older than the retention time.
	open, finished := r.play(probe.TickRate(0)), r.play()
	finished.Send(probe.Close{Result: "won"})
	finished.AwaitEnding(client.CloseFinished)
	r.awaitForgotten(finished.RoomID())
	if r.hasLog(finished.RoomID()) {
		t.Error("the record is gone and the log is not")
	}

	r.addHost("host-2")
	r.Host("host-1").Kill()
	open.AwaitResume(client.CauseFailover)
	open.CheckLedger()
}

// A later release closed the room, and the cluster then went back to this one.
func (suite) TestRetentionLeavesALogInANewerFormat(t *testing.T) {
	r := start(t, small)
	newer, ordinary := r.play().RoomID(), r.play().RoomID()
	store := cluster.Must(presence.Connect(probe.Context(t), []string{r.Etcd.Addr()}, secure.Access{}))(t)
	defer store.Close()
	for _, id := range []string{newer, ordinary} {
		cluster.Must(r.admin.CloseRoom(probe.Context(t), id, ""))(t)
		cluster.Await(t, func() error {
			if survey, err := store.Survey(t.Context()); err != nil || !survey.Rooms[id].Record.GetPublished() {
				return errors.Join(err, errors.New("the room's ending is not published"))
			}
			return nil
		})
	}
	const format = 200
	sum := crc32.Checksum([]byte{format}, crc32.MakeTable(crc32.Castagnoli))
	r.appendToLog(newer, append(binary.BigEndian.AppendUint32(nil, sum), format))

	r.Routers[0].Kill()
	router := cluster.Must(r.AddRouter(t.Context(), shortRetention.Router))(t)
	r.admin = probe.Dial(t, r.AdminToken, r.Addrs()...)
	r.awaitForgotten(ordinary)
	router.AwaitLog(t, newer, "format 200")
	if r.get(newer).Phase != client.PhaseClosed || !r.hasLog(newer) {
		t.Error("the room or its log was removed")
	}
}
