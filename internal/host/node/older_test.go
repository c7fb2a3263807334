//go:build tools

package node

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/roomd-dev/roomd/internal/cli/bundle"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Its roomCommands stand for the backendCommands that an older build would run.
const olderGame = `import { defineGame, Reject } from "@roomd/game";
export default defineGame({ name: "old", version: 1, hooks: () => ({
  roomCommands: { grant: () => "granted" },
  admit(_room, join) { if (!join.reserved) throw new Reject("not reserved"); },
}) });`

func TestABuildFromBeforeRequestsGetsNoCommandFromARoom(t *testing.T) {
	path := filepath.Join(t.TempDir(), "game.ts")
	check(t, os.WriteFile(path, []byte(olderGame), 0o600))
	bundled, err := bundle.Game(path, bundle.Options{})
	check(t, err)
	runtime, err := Find(t.Context(), Options{HeapMiB: 512, Debugging: true})
	check(t, err)
	stopClock := []byte("performance.now = () => 0; var protocol = 2") // so that both events are handled in one turn
	build, err := runtime.Load(t.Context(), bytes.Replace(bundled.Code, []byte("var protocol = 3"), stopClock, 1), slog.Default())
	check(t, err)
	defer build.Close()
	room, _, err := build.Start(&roomdv1.Start{RoomId: "room", Type: &roomdv1.RoomType{Name: "old"}})
	check(t, err)
	from := &roomdv1.Sender{RoomId: "other", Type: "lobby"}
	turn := &roomdv1.Turn{Events: []*roomdv1.TurnEvent{
		{Id: 1, Event: &roomdv1.TurnEvent_Command{Command: &roomdv1.TurnCommand{Name: "grant", From: from}}},
		{Id: 2, Event: &roomdv1.TurnEvent_Join{Join: &roomdv1.TurnJoin{Actor: "ann", Reservation: &roomdv1.Reservation{Actor: "ann", From: from}}}},
	}}
	changes, err := room.Turn(turn)
	check(t, err)
	got := changes.GetOutcomes()
	if changes.GetHandled() != 2 || len(got) != 1 || got[0].GetRejection() != `unknown command "grant": the game takes none from rooms` {
		t.Errorf("the changes are %v, want the command rejected and the join accepted", changes)
	}
	if turn.GetEvents()[0].GetFailed() || turn.GetEvents()[1].GetJoin().GetReserved() {
		t.Errorf("the host's own turn was changed to %v", turn)
	}
}
