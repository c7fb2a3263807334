package supervisor

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestALastRequestGoesToOnlyOneOfTheRoomsThatHaveHadItsKey(t *testing.T) {
	for remembers, want := range map[string][]string{"first": {"first"}, "second": {"first", "second"}, "neither": {"first", "second", "open"}} {
		var asked []string
		j := &jobs{ctx: t.Context(), log: slog.New(slog.DiscardHandler), hadKey: func(string) []string { return []string{"first", "second"} }}
		j.try = func(_ context.Context, ask *clusterpb.Ask) *roomdv1.Reply {
			id := ask.GetRequest().GetTo().GetRoomId()
			if id == "" {
				return &roomdv1.Reply{RoomId: "open"}
			}
			if asked = append(asked, id); id != remembers && id != "open" {
				return rooms.Failed(apierr.New(apierr.RoomClosed, "it is closed"))
			}
			return new(roomdv1.Reply)
		}
		j.send(&clusterpb.Ask{Request: &roomdv1.Request{Kind: request.Command, To: &roomdv1.Destination{Key: "board"}}})
		if !slices.Equal(asked, want) {
			t.Errorf("%s remembers it, and it went to %q: want %q", remembers, asked, want)
		}
	}
}
