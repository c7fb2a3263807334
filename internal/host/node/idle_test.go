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

func TestNodeEndsWithNoRoomAndStartsAgainForTheNext(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	bundled, err := bundle.Game("../../../sdk/game/examples/arena.ts", bundle.Options{})
	check(err)
	runtime, err := Find(t.Context(), Options{HeapMiB: 512, Processes: 2, IdleLife: time.Millisecond})
	check(err)
	build, err := runtime.Load(t.Context(), bundled.Code, slog.Default())
	check(err)
	defer build.Close()
	for range 2 {
		for deadline := time.Now().Add(time.Minute); runtime.Stats().Processes > 0; task.Sleep(t.Context(), time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("Node runs on with no room")
			}
		}
		room, _, err := build.Start(&roomdv1.Start{RoomId: "room", Type: build.description.types[0]})
		check(err)
		for _, p := range build.shared {
			build.retireIfIdle(p)
		}
		_, err = room.Turn(new(roomdv1.Turn))
		check(err)
		if stats := runtime.Stats(); stats != (Stats{Processes: 2}) {
			t.Errorf("with a room, the runtime counts %+v", stats)
		}
		room.Close()
	}
}
