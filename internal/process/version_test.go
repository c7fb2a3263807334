package process

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsRoomdsAndNotTheGames(t *testing.T) {
	game := debug.Module{Path: "example.com/game", Version: "v9.0.0"}
	for want, info := range map[string]*debug.BuildInfo{
		"v1.2.0": {Main: debug.Module{Path: module, Version: "v1.2.0"}},
		"v1.3.0": {Main: game, Deps: []*debug.Module{{Path: module, Version: "v1.3.0"}}},
		"v1.4.0": {Main: game, Deps: []*debug.Module{{Path: module, Version: "v1.3.0", Replace: &debug.Module{Version: "v1.4.0"}}}},
		"":       {Main: game},
	} {
		if got := moduleVersion(info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
