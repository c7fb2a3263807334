package rooms_test

import (
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// stepFor wakes the room every 10 ms, whatever it asks for, and counts its ticks.
func (m *match) stepFor(d time.Duration) uint64 {
	before := m.game.tick
	for end := m.now.Add(d); m.now.Before(end); {
		m.now = m.now.Add(10 * time.Millisecond)
		m.run(0)
	}
	return m.game.tick - before
}

func TestTicksDoNotDriftAndAStallIsCaughtUpOnlyALittle(t *testing.T) {
	m := newMatch(t, func(s *setup) { s.TickRate = 30 })
	m.seat("ann")
	equal(t, "the ticks in 10 minutes", m.stepFor(10*time.Minute), 30*600)

	before := m.game.tick
	m.now = m.now.Add(2 * time.Second)
	m.run(0)
	if burst := m.game.tick - before; burst < 1 || burst > 5 {
		t.Fatalf("a stall of 60 ticks was followed by %d at once, want 1 to 5", burst)
	}
	equal(t, "the ticks in the next minute", m.stepFor(time.Minute), 30*60)
}

func TestARoomWithNoTickRateRunsOnlyOnEvents(t *testing.T) {
	m := newMatch(t, eventDriven)
	ann := m.seat("ann")[0]
	before := m.game.tick
	equal(t, "the next waking", m.room.Next(m.now), time.Time{})
	m.run(time.Hour)
	ann.send("add", 1)
	m.run(0)
	ann.receives("result 1", "durable 1")
	equal(t, "the tick", m.game.tick, before+1)
}

func TestTimersFireOnceInOrderByAClockThatStandsStillWithNoAuthority(t *testing.T) {
	eachPace(t, func(_ *testing.T, m *match) {
		at := func(name string, due time.Duration) *roomdv1.Timer {
			return &roomdv1.Timer{Name: name, DueUs: due.Microseconds()}
		}
		m.game.next.SetTimers = []*roomdv1.Timer{at("b", 10*time.Second), at("a", 10*time.Second), at("cancelled", time.Second)}
		ann := m.seat("ann")[0]
		m.game.next.CancelTimers = []string{"cancelled"}
		ann.input(1, "wake")
		m.run(8 * time.Second)
		m.gameReceives()

		m.now = m.now.Add(time.Hour)
		m.move(ann)
		m.run(time.Second)
		m.gameReceives()
		m.run(time.Second + 2*interval)
		m.gameReceives("timer a", "timer b")

		m.move(ann)
		m.run(time.Minute)
		m.gameReceives()
	})
}
