package webhook

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// bench is a schedule with a stream and a clock.
type bench struct {
	*schedule
	stream   []*roomdv1.Event // the first has sequence 1
	counters map[string]uint64
	now      time.Time
}

func newBench(seed uint64) *bench {
	return &bench{schedule: newSchedule(mark{}, nil, rand.New(rand.NewPCG(seed, 0))), counters: map[string]uint64{}, now: time.Unix(1e9, 0)}
}

func (b *bench) publish(room string) {
	b.counters[room]++
	b.stream = append(b.stream, &roomdv1.Event{Id: fmt.Sprint(room, "/", b.counters[room]), RoomId: room, Counter: b.counters[room]})
}

func wanted(event *roomdv1.Event) bool { return event.GetRoomId() != "unwanted" }

func (b *bench) readUpTo(n int) {
	for ; n > 0 && !b.full() && b.read < uint64(len(b.stream)); n-- {
		b.add(b.stream[b.read], wanted(b.stream[b.read]))
	}
}

// play answers every try at once for a time, and counts the tries by outcome.
func (b *bench) play(length time.Duration, answer func(*roomdv1.Event) outcome) map[outcome]int {
	tries := map[outcome]int{}
	for end := b.now.Add(length); ; {
		b.readUpTo(len(b.stream))
		var open []*roomdv1.Event
		event, again := b.next(b.now)
		for ; event != nil; event, again = b.next(b.now) {
			open = append(open, event)
		}
		for _, event := range open {
			result := answer(event)
			tries[result]++
			b.finish(b.now, event.GetRoomId(), result, "no")
		}
		if len(open) == 0 && (again.IsZero() || again.After(end)) {
			b.now = end
			return tries
		} else if len(open) == 0 {
			b.now = again
		}
	}
}

func always(result outcome) func(*roomdv1.Event) outcome {
	return func(*roomdv1.Event) outcome { return result }
}

func refuseStuck(event *roomdv1.Event) outcome {
	if strings.HasPrefix(event.GetRoomId(), "stuck") {
		return refused
	}
	return accepted
}

func TestADeadEndpointIsNotTriedOnceForEachRoom(t *testing.T) {
	for result, most := range map[outcome]int{down: 80, refused: 500} {
		b := newBench(1)
		for i := range 5000 {
			b.publish(fmt.Sprint(i))
		}
		if tries := b.play(10*time.Minute, always(result))[result]; tries < 20 || tries > most {
			t.Errorf("outcome %d: %d tries in 10 minutes, want from 20 to %d", result, tries, most)
		}
		if delivered := b.play(eventBackoff.Max, always(accepted))[accepted]; delivered != 5000 {
			t.Errorf("outcome %d: a minute after the endpoint came back it has %d events", result, delivered)
		}
	}
}

func TestStuckRoomsDoNotDelayAnother(t *testing.T) {
	b := newBench(1)
	for i := range 20 {
		b.publish(fmt.Sprint("stuck", i))
	}
	b.play(time.Hour, refuseStuck)
	for range 3 * windowEvents {
		b.publish("good")
	}
	if delivered := b.play(0, refuseStuck)[accepted]; delivered != 3*windowEvents {
		t.Errorf("%d events went at once, want all", delivered)
	}

	_, failures := b.trouble()
	b.schedule = newSchedule(b.mark(), failures, b.random)
	if tries := b.play(time.Minute, refuseStuck); tries[accepted] != 0 || tries[refused] < 20 {
		t.Errorf("after a restart: %v, want no repeats, and every stuck room tried", tries)
	}
	if _, after := b.trouble(); after[0].GetTries() <= failures[0].GetTries() || after[0].GetSince() != failures[0].GetSince() {
		t.Errorf("the failure %v went on as %v", failures[0], after[0])
	}
}

func TestAStuckRoomStopsOthersOnlyOnceItFillsTheWindow(t *testing.T) {
	b := newBench(1)
	for range windowEvents + 10 {
		b.publish("stuck")
		b.publish("good")
	}
	if delivered := b.play(time.Minute, refuseStuck)[accepted]; delivered != windowEvents-1 || b.events != windowEvents {
		t.Errorf("%d events were delivered, and the window holds %d", delivered, b.events)
	}
	large := newBench(1)
	for !large.full() {
		large.add(&roomdv1.Event{RoomId: "stuck", What: &roomdv1.Event_Emitted{Emitted: &roomdv1.Message{Body: make([]byte, 128<<10)}}}, true)
	}
	if large.events != windowBytes/(128<<10) {
		t.Errorf("the window holds %d large events", large.events)
	}
}

func TestRetriesThatHangLeaveRoomForNewEvents(t *testing.T) {
	b := newBench(1)
	for i := range 2 * maxTries {
		b.publish(fmt.Sprint("stuck", i))
	}
	b.play(time.Minute, refuseStuck)
	b.now = b.now.Add(time.Hour)
	for range 100 {
		b.publish("good")
	}
	b.readUpTo(100)
	hanging := 0
	for event, _ := b.next(b.now); event != nil; event, _ = b.next(b.now) {
		if refuseStuck(event) == accepted {
			b.finish(b.now, event.GetRoomId(), accepted, "")
		} else {
			hanging++
		}
	}
	if hanging != maxRetries || b.lanes["good"] != nil {
		t.Errorf("%d retries hang, and the good room has %v", hanging, b.lanes["good"])
	}
}

// Each seed mixes publishing, answers of every kind, expiry, and restarts from the last mark saved.
func TestEveryEventArrivesInOrderOrIsCountedAsLost(t *testing.T) {
	var restarts, truncations, losses int
	for seed := range uint64(60) {
		b, dice := newBench(seed), rand.New(rand.NewPCG(seed, 1))
		rooms, failPercent := 1+dice.IntN(200), dice.IntN(60)
		delivered, open := map[string]bool{}, []*roomdv1.Event{}
		var saved mark
		var expired, lost, savedLost uint64
		settled := func(i int) bool { return delivered[b.stream[i].GetId()] || !wanted(b.stream[i]) }
		answer := func(event *roomdv1.Event, result outcome) outcome {
			for i := int(expired); i < len(b.stream); i++ {
				if e := b.stream[i]; e.GetRoomId() == event.GetRoomId() && e.GetCounter() < event.GetCounter() && !settled(i) {
					t.Fatalf("seed %d: %s was sent before %s was accepted", seed, event.GetId(), e.GetId())
				}
			}
			delivered[event.GetId()] = delivered[event.GetId()] || result == accepted
			return result
		}
		for range 2500 {
			switch roll := dice.IntN(1000); {
			case roll < 10:
				b.publish("unwanted")
			case roll < 200:
				b.publish(fmt.Sprint(dice.IntN(rooms)))
			case roll < 300:
				b.readUpTo(dice.IntN(20))
			case roll < 600:
				if event, _ := b.next(b.now); event != nil {
					for _, other := range open {
						if other.GetRoomId() == event.GetRoomId() || len(open) >= maxTries {
							t.Fatalf("seed %d: %s began beside %v", seed, event.GetId(), open)
						}
					}
					open = append(open, event)
				}
			case roll < 850 && len(open) > 0:
				i, result := dice.IntN(len(open)), accepted
				if dice.IntN(100) < failPercent {
					result = refused + outcome(dice.IntN(2))
				}
				b.finish(b.now, open[i].GetRoomId(), answer(open[i], result), "no")
				open = append(open[:i], open[i+1:]...)
			case roll < 950:
				b.now = b.now.Add(time.Duration(dice.IntN(500)) * time.Millisecond)
			case roll < 990:
				m := b.mark()
				if m.cursor < saved.cursor || len(m.held) > maxHeld {
					t.Fatalf("seed %d: the mark went from %v to %v", seed, saved, m)
				}
				for i := int(expired); i < len(b.stream); i++ {
					if m.covers(b.stream[i].GetRoomId(), uint64(i+1)) && !settled(i) {
						t.Fatalf("seed %d: %v covers %s, at %d", seed, m, b.stream[i].GetId(), i+1)
					}
				}
				if saved, savedLost = m, lost; len(b.lanes) > maxHeld {
					truncations++
				}
			case roll < 997:
				b.schedule, open, lost = newSchedule(saved, nil, b.random), nil, savedLost
				restarts++
			case seed%2 == 0:
				expired += dice.Uint64N(uint64(len(b.stream)) - expired + 1)
			}
			if b.read < expired || dice.IntN(20) == 0 {
				lost += b.expire(expired)
			}
		}
		for _, event := range open {
			b.finish(b.now, event.GetRoomId(), answer(event, accepted), "")
		}
		b.play(time.Hour, func(event *roomdv1.Event) outcome { return answer(event, accepted) })
		var missing uint64
		for i := range b.stream {
			if !settled(i) {
				if missing++; uint64(i) >= expired {
					t.Fatalf("seed %d: %s never arrived", seed, b.stream[i].GetId())
				}
			}
		}
		if m := b.mark(); lost < missing || m.cursor != uint64(len(b.stream)) || b.events+b.bytes != 0 {
			t.Fatalf("seed %d: %d are missing and %d counted as lost; it ends at %v of %d, with %d events", seed, missing, lost, m, len(b.stream), b.events)
		}
		losses += int(missing)
	}
	if restarts == 0 || truncations == 0 || losses == 0 {
		t.Errorf("too little happened: %d restarts, %d cut marks, %d losses", restarts, truncations, losses)
	}
}
