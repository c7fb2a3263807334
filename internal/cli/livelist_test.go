package cli

import (
	"slices"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestALiveListPrintsOnlyWhatDiffersAfterAReconnect(t *testing.T) {
	var list liveList
	list.apply(&roomdv1.WatchRoomsResponse{Rooms: []*roomdv1.Room{{Id: "same"}, {Id: "fuller"}, {Id: "closed"}}}, true)
	var got []string
	for _, change := range list.apply(&roomdv1.WatchRoomsResponse{Rooms: []*roomdv1.Room{{Id: "same"}, {Id: "fuller", Players: 1}, {Id: "new"}}}, true) {
		got = append(got, change.Change+" "+change.ID)
	}
	if want := []string{"removed closed", "changed fuller", "added new"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if changes := list.apply(new(roomdv1.WatchRoomsResponse), false); len(changes) > 0 {
		t.Errorf("a heartbeat printed %v", changes)
	}
}
