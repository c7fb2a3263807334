package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"time"

	stock "github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/games/queue/pairing"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	fewTickets, manyTickets = 1000, 10_000
	pairingRounds           = 5
	// joinsPerTurn is how many tickets reach the queue's game together.
	joinsPerTurn = 10
)

func rating(random *rand.Rand) float64 { return math.Round(1500 + 300*random.NormFloat64()) }

// measurePairing counts this process's CPU time, garbage collection included.
func measurePairing(_ context.Context, results *report) error {
	for _, way := range []struct {
		name string
		pair func(tickets int) (paired int, _ error)
	}{{"pairing", pairAtOnce}, {"queue_game", playQueue}} {
		costs := map[int][]float64{}
		for range pairingRounds {
			for _, tickets := range []int{fewTickets, manyTickets} {
				// As many tickets of each size, so that both pay for collections.
				cost, err := cpuFor(manyTickets/tickets, func() error {
					paired, err := way.pair(tickets)
					if err == nil && paired < tickets*9/10 {
						err = fmt.Errorf("only %d of %d tickets were paired", paired, tickets)
					}
					return err
				})
				if err != nil {
					return err
				}
				costs[tickets] = append(costs[tickets], milliseconds(cost))
			}
		}
		few, many := percentile(costs[fewTickets], 50), percentile(costs[manyTickets], 50)
		results.add(
			figure{Name: way.name + "_1000", Value: few, Unit: "ms of CPU"},
			figure{Name: way.name + "_10000", Value: many, Unit: "ms of CPU", AtMost: 1000},
			figure{Name: way.name + "_growth", Value: many / few * fewTickets / manyTickets, Unit: "times the cost of a ticket", AtMost: 2},
		)
	}
	return nil
}

// cpuFor is the mean of some runs.
func cpuFor(runs int, run func() error) (time.Duration, error) {
	runtime.GC()
	before, err := timeOnCPU(os.Getpid())
	for i := 0; i < runs && err == nil; i++ {
		err = run()
	}
	if err != nil {
		return 0, err
	}
	after, err := timeOnCPU(os.Getpid())
	return (after - before) / time.Duration(runs), err
}

// pairAtOnce gives the pairing function rated tickets for five against five. A third are parties.
func pairAtOnce(n int) (paired int, _ error) {
	random, tickets := rand.New(rand.NewPCG(1, 2)), make([]pairing.Ticket, n)
	for i := range tickets {
		tickets[i] = pairing.Ticket{Size: []int{1, 1, 1, 1, 2, 3}[random.IntN(6)], Rating: rating(random), Waited: time.Duration(n-i) * 10 * time.Second / time.Duration(n)}
	}
	for _, match := range pairing.Pair(pairing.Rules{Teams: 2, TeamSize: 5, Window: 100, Growth: 20, PriorityAfter: 30 * time.Second}, tickets, n) {
		paired += len(match[0]) + len(match[1])
	}
	return paired, nil
}

// playQueue runs the whole queue game, with no host. All of its rated tickets come
// before the first match has a room, and every move then succeeds.
func playQueue(n int) (paired int, _ error) {
	game := engine.Of(stock.Game())
	_, types, err := game.Describe()
	if err != nil {
		return 0, err
	}
	params, err := room.NewBody(stock.Declaration{Name: "fives", Type: "any", Teams: 2, TeamSize: 5, RatingClaim: "rating", Window: new(100.0), WindowGrowth: 20})
	if err != nil {
		return 0, err
	}
	instance, changes, err := game.Start(&roomdv1.Start{RoomId: "queue", Type: types[0], Params: params, Creator: &roomdv1.Creator{Scope: "operator"}})
	if err != nil {
		return 0, err
	}
	defer instance.Close()
	host, random := &standIn{instance: instance, timers: map[string]int64{}}, rand.New(rand.NewPCG(1, 2))
	host.note(changes)
	for i := 0; i < n && err == nil; i++ {
		host.add(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Join{Join: &roomdv1.TurnJoin{
			Actor: actorName(0, i), ClaimsJson: fmt.Sprintf(`{"rating":%g}`, rating(random)),
		}}})
		if i%joinsPerTurn == joinsPerTurn-1 {
			err = host.turn()
		}
	}
	for limit := host.timeUS + (10 * time.Minute).Microseconds(); paired < n && err == nil && host.timeUS < limit; err = host.turn() {
		paired += host.arrive()
	}
	return paired, err
}

// standIn plays the host's part for one game. A turn takes 10 ms of the room's time.
type standIn struct {
	instance     engine.Instance
	tick, lastID uint64
	timeUS       int64
	timers       map[string]int64
	events       []*roomdv1.TurnEvent
	moves        []*roomdv1.Request
}

func (h *standIn) add(event *roomdv1.TurnEvent) {
	h.lastID++
	event.Id, h.events = h.lastID, append(h.events, event)
}

func (h *standIn) turn() error {
	h.timeUS += (10 * time.Millisecond).Microseconds()
	for name, due := range h.timers {
		if due <= h.timeUS {
			delete(h.timers, name)
			h.add(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Timer{Timer: &roomdv1.Timer{Name: name, DueUs: due}}})
		}
	}
	if len(h.events) == 0 {
		return nil
	}
	h.tick++
	changes, err := h.instance.Turn(&roomdv1.Turn{Tick: h.tick, TimeUs: h.timeUS, Events: h.events})
	if h.events = nil; err == nil && len(changes.GetFaults())+len(changes.GetOutcomes()) > 0 {
		err = fmt.Errorf("the queue failed or refused: %v %v", changes.GetFaults(), changes.GetOutcomes())
	}
	h.note(changes)
	return err
}

func (h *standIn) note(changes *roomdv1.Changes) {
	for _, name := range changes.GetCancelTimers() {
		delete(h.timers, name)
	}
	for _, timer := range append(changes.GetState().GetTimers(), changes.GetSetTimers()...) {
		h.timers[timer.GetName()] = timer.GetDueUs()
	}
	h.moves = append(h.moves, changes.GetRequests()...)
}

// arrive ends the moves that are under way, and counts their players.
func (h *standIn) arrive() (players int) {
	for _, move := range h.moves {
		reply := &roomdv1.Reply{Counter: move.GetCounter(), Name: move.GetName(), RoomId: "match"}
		for _, place := range move.GetPlaces() {
			h.add(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Left{Left: &roomdv1.SeatLeft{Actor: place.GetActor(), Reason: roomdv1.LeaveReason_LEAVE_REASON_MOVED}}})
			reply.Arrived = append(reply.Arrived, place.GetActor())
		}
		h.add(&roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Reply{Reply: reply}})
		players += len(reply.Arrived)
	}
	h.moves = nil
	return players
}
