package motion

import (
	"math"
	"reflect"
	"testing"
	"time"
)

// sdk/client tests the package as a whole, against the real room.

func TestTheClockFollowsTheQuickestUpdatesAndStandsStillWithTheRoom(t *testing.T) {
	const ms, rtt = time.Millisecond, 100 * time.Millisecond
	var c Clock
	reads := func(now, want time.Duration) {
		if t.Helper(); c.Read(now) != want {
			t.Errorf("at %v it reads %v, want %v", now, c.Read(now), want)
		}
	}
	c.Measured(rtt, 0)
	c.Update(5000*ms, 0)
	reads(10*ms, 5060*ms)
	c.Update(5050*ms, 100*ms) // held up by 50 ms
	reads(100*ms, 5148*ms)
	c.Update(5150*ms, 140*ms) // the quickest yet
	reads(140*ms, 5200*ms)
	c.Stop(150 * ms)
	reads(900*ms, 5210*ms)
	c.Update(4000*ms, 1000*ms) // a failover
	reads(1000*ms, 4050*ms)
	c.Update(4050*ms, 3000*ms) // a pause that nothing announced
	reads(3000*ms, 4100*ms)
	c.Measured(rtt, 3000*ms)
	c.Measured(2000*ms, 3100*ms) // one slow pong
	reads(3100*ms, 4202*ms)
}

type place struct{ X float32 }

type body struct {
	place
	Cell  int8
	Fuel  uint8
	Angle float64
	Bag   map[string][]*place
	Extra any
}

func TestEachTypeOfNumberIsBlended(t *testing.T) {
	blend, err := NewBlend[body]([]string{"X", "Cell", "Fuel"}, []string{"Angle"}, 10)
	if err != nil {
		t.Fatal(err)
	}
	from, to := body{Cell: 123, Fuel: 3, Angle: 3}, body{place: place{1}, Cell: 126, Angle: -3}
	shift, _ := blend.Between(&from, &to)
	for share, want := range map[float64]body{
		0.5: {place: place{0.5}, Cell: 125, Fuel: 2, Angle: math.Pi},
		2:   {place: place{2}, Cell: 127, Fuel: 0, Angle: 4*math.Pi - 9},
	} {
		got := from
		if blend.Move(&got, shift, share); !near(reflect.ValueOf(got), reflect.ValueOf(want)) {
			t.Errorf("a share of %v gives %+v, want %+v", share, got, want)
		}
	}
	if _, glides := blend.Between(&from, &body{Cell: 100}); glides {
		t.Error("a teleport is blended")
	}
	if shift, _ := blend.Between(&from, &body{place: place{float32(math.Inf(1))}, Cell: 123}); shift[0] != 0 {
		t.Errorf("the way to infinity is %v", shift[0])
	}
}

func TestACloneSharesNothing(t *testing.T) {
	fresh := func() body {
		return body{Bag: map[string][]*place{"a": {{1}, nil}}, Extra: []any{map[string]int{"n": 1}}}
	}
	for i, change := range []func(body){
		func(b body) { b.Bag["a"][0].X = 2 },
		func(b body) { b.Bag["a"][1] = new(place) },
		func(b body) { b.Bag["b"] = b.Bag["a"]; delete(b.Bag, "a") },
		func(b body) { b.Extra.([]any)[0].(map[string]int)["n"] = 2 },
	} {
		original := fresh()
		copied := clone(original)
		same := func() bool { return near(reflect.ValueOf(original), reflect.ValueOf(copied)) }
		before := same()
		if change(copied); !before || same() || !reflect.DeepEqual(original, fresh()) {
			t.Errorf("change %d: alike before %v, and after %v; the original is %+v", i, before, same(), original)
		}
	}
}
