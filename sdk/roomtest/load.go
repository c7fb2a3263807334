package roomtest

import (
	"fmt"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/files"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// Load resumes a room that `roomd rooms export` saved, under a build of its
// game, as a host would: it migrates the state if need be, and runs the Resumed
// hook and the first tick. The room keeps its id, type, tick and clock, and has a
// backend as its creator. One that had closed is open again.
//
// [Room.Player] gives each seated actor's session. Those who were in grace have
// dropped, and may Return. Load fails the test if the room cannot be resumed.
func Load(t testing.TB, build room.Game, path string) *Room {
	t.Helper()
	r, err := TryLoad(t, build, path)
	if err != nil {
		t.Fatalf("roomtest: %v", err)
	}
	return r
}

// TryLoad is Load, but returns what is wrong with the file, or why the build cannot read it.
func TryLoad(t testing.TB, build room.Game, path string) (*Room, error) {
	t.Helper()
	if _, _, err := engineOf(t, build).Describe(); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := &Room{t: t, cluster: NewCluster(t, build)}
	r.cluster.rooms = []*Room{r}
	saved, err := files.ReadRoom(file)
	if err == nil {
		err = r.load(build, saved)
	}
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", path, err)
	}
	return r, nil
}

func (r *Room) load(build room.Game, saved *roomdv1.Snapshot) error {
	r.t.Helper()
	if game := saved.GetType().GetGame(); game != build.Name {
		return fmt.Errorf("the room runs game %q, not %q", game, build.Name)
	}
	r.declared, r.epoch = saved.GetType(), saved.GetEpoch()
	snapshot := &clusterpb.Snapshot{
		Tick: saved.GetTick(), TimeUs: saved.GetTimeUs(), EmptySinceUs: saved.GetTimeUs(), State: saved.GetState(), Params: saved.GetParams(),
	}
	for _, seat := range saved.GetSeats() {
		p := r.addPlayer(room.Actor(seat.GetActor()), seat.GetSpectator())
		p.hello.Resume = true
		stored := &clusterpb.StoredSeat{Actor: seat.GetActor(), Spectator: seat.GetSpectator(), Session: p.hello.GetSession()}
		if seat.GetInGrace() {
			stored.GraceEndsUs = new(saved.GetTimeUs() + seat.GetGraceLeft().AsDuration().Microseconds())
		} else {
			p.dial()
		}
		snapshot.Seats = append(snapshot.Seats, stored)
	}
	encoded, err := proto.Marshal(snapshot)
	if err != nil {
		return err
	}
	createdAt := r.cluster.now.Add(-time.Duration(saved.GetTimeUs()) * time.Microsecond)
	r.stored = &clusterpb.Entry{
		Kind:     clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT,
		Spec:     &clusterpb.Spec{Id: saved.GetRoomId(), Type: r.declared, Creator: string(room.ScopeBackend) + "/", CreatedAt: timestamppb.New(createdAt)},
		Snapshot: encoded,
	}
	if saved.GetState().GetSchema() == nil && saved.GetTick() == 0 {
		r.stored.Kind = clusterpb.EntryKind_ENTRY_KIND_CREATED // no game has run in it yet
	}
	return r.resume(build)
}
