package supervisor

import (
	"context"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// maxSending is how many closed rooms may wait for a slow backend without holding up other jobs.
	maxSending = 4096
	// lastAskers is how many of one room's last requests are under way at once.
	lastAskers = 16
	lastAskTry = 30 * time.Second
)

var lastAskRetry = task.Backoff{First: 50 * time.Millisecond, Max: 2 * time.Second}

// sendLast sends the requests that a room left when it closed, each until it has an answer or its time is up.
// It reports false if the supervisor's term ends first.
func (j *jobs) sendLast(asks []*clusterpb.Ask) bool {
	if len(asks) == 0 {
		return true
	}
	j.sending.Add(1)
	defer j.sending.Add(-1)
	var senders task.Group
	for first := range min(len(asks), lastAskers) {
		senders.Go(j.ctx, func() {
			for i := first; i < len(asks); i += lastAskers {
				j.send(asks[i])
			}
		})
	}
	senders.Wait(j.ctx)
	return j.ctx.Err() == nil
}

func closedWithKey(cache *presence.Cache, key string) (ids []string) {
	if key == "" {
		return nil
	}
	closed, _ := cache.Rooms(func(room *presence.Room) bool {
		return room.Record.GetSpec().GetKey() == key && room.Record.GetEnding() != nil
	})
	for _, room := range closed {
		ids = append(ids, room.ID())
	}
	return slices.Sorted(slices.Values(ids))
}

func (j *jobs) send(ask *clusterpb.Ask) {
	req := ask.GetRequest()
	ctx, cancel := context.WithTimeout(j.ctx, request.Timeout(req))
	defer cancel()
	ask.WithinMs = uint32(lastAskTry.Milliseconds())
	var next []string // the rooms to try, if this one is closed and never had the request
	for failures := 0; ; {
		reply := j.try(ctx, ask)
		switch failure := reply.GetError(); {
		case failure == nil && rooms.OnlyFinds(req):
			// This id is stored nowhere, so an earlier supervisor may have found another room under the key.
			next = append(j.hadKey(req.GetTo().GetKey()), reply.GetRoomId())
			req.To, next = &roomdv1.Destination{RoomId: next[0]}, next[1:]
		case len(next) > 0 && (failure.GetCode() == apierr.RoomClosed || failure.GetCode() == apierr.NotFound):
			req.To, next = &roomdv1.Destination{RoomId: next[0]}, next[1:]
		case failure == nil || j.ctx.Err() != nil:
			return
		case failure.GetRetryable() && task.Sleep(ctx, lastAskRetry.Pause(failures)):
			failures++
		default:
			j.log.Warn("a closed room's request failed",
				"room", ask.GetFrom().GetRoomId(), "kind", words.Of(req.GetKind()), "name", req.GetName(), "error", failure.GetMessage())
			return
		}
	}
}
