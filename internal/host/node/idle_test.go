//go:build tools

package node

import (
	"log/slog"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/bundle"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNodeEndsWithNoRoomAndStartsAgainForTheNext(t *testing.T) {
	bundled, err := bundle.Game("../../../sdk/game/examples/arena.ts", bundle.Options{})
	check(t, err)
	runtime, err := Find(t.Context(), Options{HeapMiB: 512, Processes: 2, IdleLife: time.Millisecond})
	check(t, err)
	build, err := runtime.Load(t.Context(), bundled.Code, slog.Default())
	check(t, err)
	defer build.Close()
	for range 2 {
		for deadline := time.Now().Add(time.Minute); runtime.Stats().Processes > 0; task.Sleep(t.Context(), time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("Node runs on with no room")
			}
		}
		room, _, err := build.Start(&roomdv1.Start{RoomId: "room", Type: build.description.types[0]})
		check(t, err)
		for _, p := range build.shared {
			build.retireIfIdle(p)
		}
		_, err = room.Turn(new(roomdv1.Turn))
		check(t, err)
		if stats := runtime.Stats(); stats != (Stats{Processes: 2}) {
			t.Errorf("with a room, the runtime counts %+v", stats)
		}
		room.Close()
	}
}
