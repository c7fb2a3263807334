package load

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

func at(ms int) time.Time { return time.Unix(1, 0).Add(time.Duration(ms) * time.Millisecond) }

func update(tick uint64, lastInput uint32) client.Event {
	return client.Updated{View: &client.View{Tick: tick, LastInput: lastInput}}
}

func playing() *meter {
	m := &meter{tally: newTally("test")}
	m.observe(update(1, 0), at(-5000))
	m.tally.begin(at(0))
	return m
}

func expect(t *testing.T, what string, got Spread, count int, longest float64) {
	t.Helper()
	if got.Count != count || got.Max != longest {
		t.Errorf("%s: got %+v, want %d of up to %v ms", what, got, count, longest)
	}
}

func TestPercentilesAreAtMostTwoPercentHigh(t *testing.T) {
	var h histogram
	if got := h.spread(); got != (Spread{}) {
		t.Errorf("with no values: %+v", got)
	}
	for ms := range 1000 {
		h.add(time.Duration(ms+1) * time.Millisecond)
	}
	s := h.spread()
	for want, got := range map[float64]float64{500: s.P50, 900: s.P90, 990: s.P99, 1000: s.Max} {
		if got < want || got > want*growth {
			t.Errorf("got %v ms, want %v", got, want)
		}
	}
	h.add(0)
	h.add(1000 * time.Hour)
	expect(t, "with extremes", h.spread(), 1002, 3.6e9)
}

func TestAFailoverIsAPauseAndItsDroppedInputsAreNotSlow(t *testing.T) {
	m := playing()
	m.input(1, at(0))
	m.observe(update(40, 1), at(30))
	m.input(2, at(40))
	m.observe(client.Resumed{Cause: client.CauseFailover}, at(520))
	m.observe(update(25, 0), at(530))
	m.input(3, at(540))
	m.observe(update(26, 3), at(560))
	s := m.tally.summary(at(560))
	expect(t, "inputs", s.Inputs.Applied, 2, 30)
	expect(t, "gaps", s.Gaps, 3, 500)
	expect(t, "pauses", s.Pauses, 1, 500)
	if s.Inputs.Sent != 3 || s.MostTicksLost != 15 || s.Resumes["failover"] != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestACommandCountsOnceThoughItsResultIsRevised(t *testing.T) {
	m := playing()
	m.command(1, at(0))
	m.command(2, at(10))
	m.observe(client.Result{Seq: 1}, at(5))
	m.observe(client.Result{Seq: 2, Rejection: "no"}, at(17))
	m.observe(client.Result{Seq: 2, Rejection: "never", Revised: true}, at(400))
	m.observe(client.Durable{Seq: 2}, at(900))
	commands := m.tally.summary(at(900)).Commands
	expect(t, "answers", commands.Answered, 2, 7)
	expect(t, "durable", commands.Durable, 2, 900)
	if commands.Rejected != 1 || commands.FirstRejection != "no" {
		t.Errorf("got %+v", commands)
	}
}

func TestASilenceThatLastsToTheEndIsAGap(t *testing.T) {
	m := playing()
	m.observe(update(2, 0), at(100))
	m.tally.end(at(3000))
	m.stop(at(9000))
	expect(t, "gaps", m.tally.summary(at(9000)).Gaps, 2, 2900)
}
