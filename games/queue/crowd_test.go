package queue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

// bare runs the game with no platform under it, one event a turn and 2,000 turns a second.
type bare struct {
	t        testing.TB
	instance engine.Instance
	turn     uint64
	waiting  []*roomdv1.Request
	sizes    map[string]int // of the entities
	refused  int
}

func newBare(t testing.TB, keys string) *bare {
	game := engine.Of(queue.Game())
	_, types, _ := game.Describe()
	params, _ := room.NewBody(declared(keys))
	instance, _, err := game.Start(&roomdv1.Start{RoomId: "q", Type: types[0], Params: params, Creator: &roomdv1.Creator{Scope: "operator"}})
	if err != nil {
		t.Fatal(err)
	}
	return &bare{t: t, instance: instance, sizes: map[string]int{}}
}

func (b *bare) run(event *roomdv1.TurnEvent) {
	b.turn++
	event.Id = b.turn
	changes, err := b.instance.Turn(&roomdv1.Turn{Tick: b.turn, TimeUs: int64(b.turn) * (time.Second / 2000).Microseconds(), Events: []*roomdv1.TurnEvent{event}})
	if err != nil || len(changes.GetFaults()) > 0 {
		b.t.Fatal(err, changes.GetFaults())
	}
	b.waiting, b.refused = append(b.waiting, changes.GetRequests()...), b.refused+len(changes.GetOutcomes())
	for _, e := range changes.GetEntities() {
		if e.GetRemove() {
			delete(b.sizes, e.GetId())
		} else if e.GetKind() != "" {
			b.sizes[e.GetId()] = entity.Size(e.GetId(), e.GetKind(), entity.AudienceSize(e.GetAudience()), e.GetFields())
		}
	}
}

// join seats players whose actors are so long, and whose ratings are 1,000 apart.
func (b *bare) join(players, length int) {
	payload, _ := room.NewBody(with("", "region", "eu").Payload)
	for i := range players {
		join := &roomdv1.TurnJoin{Actor: fmt.Sprintf("%0*d", length, i), ClaimsJson: fmt.Sprintf(`{"mmr":%d.1}`, i*1000), Payload: payload}
		b.run(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Join{Join: join}})
	}
}

// arrive ends every move, and those that then begin. It returns how many there were.
func (b *bare) arrive() (matches int) {
	for ; len(b.waiting) > 0; matches++ {
		move := b.waiting[0]
		b.waiting = b.waiting[1:]
		actors := request.Actors(move.GetPlaces())
		for _, actor := range actors {
			b.run(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Left{Left: &roomdv1.SeatLeft{Actor: actor, Reason: roomdv1.LeaveReason_LEAVE_REASON_MOVED}}})
		}
		b.run(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Reply{Reply: &roomdv1.Reply{Counter: move.GetCounter(), Name: move.GetName(), RoomId: "m", Arrived: actors}}})
	}
	return matches
}

func TestACrowdStaysWithinTheLimitsOfARoom(t *testing.T) {
	for length, refusals := range map[int]bool{36: false, 256: true} {
		b := newBare(t, `"equal": ["region"], "rating_claim": "mmr"`)
		b.join(10_000, length)
		state, requests := 0, 0
		for _, size := range b.sizes {
			state += size
		}
		for _, waiting := range b.waiting {
			requests += request.Size(waiting)
		}
		if state > limits.State || requests > limits.SentBytes || requests < limits.SentBytes/4 || refusals != (b.refused > 0) {
			t.Errorf("with actors of %d bytes, %d are refused, the state is %d bytes, and %d requests take %d", length, b.refused, state, len(b.waiting), requests)
		}
	}
}

func BenchmarkRoom(b *testing.B) {
	for name, keys := range map[string]string{"duels": "", "nobody_pairs": `"rating_claim": "mmr", "window": 1`} {
		for _, players := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", name, players), func(b *testing.B) {
				matches := 0
				for b.Loop() {
					q := newBare(b, keys)
					q.join(players, 36)
					matches = q.arrive()
				}
				b.ReportMetric(float64(matches), "matches")
			})
		}
	}
}
