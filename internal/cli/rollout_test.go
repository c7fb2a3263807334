package cli

import (
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestAStoppedRolloutNamesTheRoomsThatCannotGoBack(t *testing.T) {
	rollout := &roomdv1.Rollout{Moving: 1}
	builds := []*roomdv1.Build{{State: roomdv1.BuildState_BUILD_STATE_STOPPED}, {Rollout: rollout}}
	if got := strandedRooms(builds); got != "" {
		t.Errorf("with no room blocked, got %q", got)
	}
	rollout.Blocked, rollout.BlockedRooms = 1, []*roomdv1.BlockedRoom{{Id: "r", Detail: "it drops a field"}}
	if got, want := strandedRooms(builds), "\n1 room cannot go back, and must wait for a fixed build:\nroom r: it drops a field"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
