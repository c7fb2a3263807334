package recovery

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

func TestANewerPlayersRoomTakesNoKeyFromABackends(t *testing.T) {
	f := newFixture(t)
	for i, spec := range []*clusterpb.Spec{
		{Id: "backends", Key: "lobby", Creator: "backend/"},
		{Id: "marked", Key: "~odd", Creator: "backend/"},
		{Id: "players", Key: "lobby", Creator: "player/ann"},
		{Id: "rival", Key: "odd", Creator: "player/ann", Listed: true},
	} {
		spec.CreatedAt = timestamppb.New(time.Unix(int64(i), 0))
		f.log(spec, 1)
	}
	got := f.run(Options{}, map[string]Action{"backends": Rebuilt, "marked": Rebuilt, "players": Rebuilt, "rival": Rebuilt})
	for id, want := range map[string]string{"backends": "lobby", "marked": "~odd", "players": "~lobby", "rival": ""} {
		if spec := got[id].Record.GetSpec(); spec.GetKey() != want || spec.GetListed() {
			t.Errorf("room %s is %v, want it unlisted, with the key %q", id, spec, want)
		}
	}
}
