package roomtest_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestEachKindOfRequestHasItsReply(t *testing.T) {
	c := newCouriers(t)
	c.Backend("bank", func(call roomtest.Call) (any, error) {
		if call.Name == "steal" {
			return nil, errors.New("no")
		}
		return call.ID, nil
	})
	a, b := c.room(), c.New(roomtest.Options{Key: "b"})
	for _, job := range []func(*room.Room){
		func(r *room.Room) { r.Call("pay", "bank", nil, room.RequestOptions{Context: "for ann"}) },
		func(r *room.Room) { r.Call("steal", "bank", nil, plain) },
		func(r *room.Room) { r.Call("pay", "nobody", nil, plain) },
		func(r *room.Room) { r.SendCommand("hello", room.To{Key: "b"}, "there", plain) },
		func(r *room.Room) { r.SendCommand("refuse", to(b), "this", plain) },
		func(r *room.Room) { r.SendCommand("hello", room.To{Key: "c"}, nil, plain) },
		func(r *room.Room) { r.SendCommand("hello", room.To{Key: "b", Type: "other"}, nil, plain) },
		func(r *room.Room) { r.CreateRoom("make", room.To{Key: "b", Type: "courier"}, plain) },
		func(r *room.Room) { r.CreateRoom("make", room.To{Type: "other"}, plain) },
		func(r *room.Room) { r.CreateRoom("make", room.To{Type: "nonsense"}, plain) },
		func(r *room.Room) { r.CreateRoom("make", room.To{Type: "other", Params: "bad"}, plain) },
		func(r *room.Room) { r.SendCommand("close", to(b), "now", plain) },
		func(r *room.Room) { r.SendCommand("hello", to(b), nil, plain) },
	} {
		c.do(a, job)
	}
	c.want(a, "pay: done test/r1 for ann", "steal: refused", "pay: not_found",
		"hello: done test-2 thanks", "refuse: refused test-2", "hello: not_found", "hello: key_taken",
		"make: done test-2", "make: done test-3", "make: unknown_type", "make: refused",
		"close: done test-2 thanks", "hello: room_closed test-2")
	c.want(b, "hello there from test", "close now from test")
}

func TestARequestThatIsUndoneNeverGoesOut(t *testing.T) {
	c := newCouriers(t)
	var calls []string
	c.Backend("bank", func(call roomtest.Call) (any, error) { calls = append(calls, call.Name+" "+call.ID); return nil, nil })
	a := c.room()
	c.jobs = append(c.jobs, func(r *room.Room) { r.Call("rejected", "bank", nil, plain) })
	if _, err := a.SendCommand("undo", 0); err == nil {
		t.Fatal("the command was not rejected")
	}
	if _, err := c.TryNew(roomtest.Options{Params: "bad"}); err == nil {
		t.Fatal("the room was not refused")
	}
	c.do(a, func(r *room.Room) { r.Call("kept", "bank", nil, plain) })
	if want := []string{"kept test/r1"}; !slices.Equal(calls, want) {
		t.Fatalf("the backend got %q, want %q", calls, want)
	}
}

// Each room is lost or moved at every point of a request's way, under both durabilities.
func TestARequestTakesEffectOnceWhateverFailsWhen(t *testing.T) {
	const hop = 10 * time.Millisecond
	for _, durability := range []room.Durability{room.DurabilitySnapshot, room.DurabilitySeen} {
		for fault := range 4 {
			for at := hop / 2; at < 14*hop; at += hop {
				t.Run(fmt.Sprint(durability, fault, at), func(t *testing.T) {
					c := newCouriers(t, func(t *room.Type) { t.Durability, t.Notice = durability, time.Nanosecond })
					a, b := c.room(), c.New(roomtest.Options{Key: "b"})
					ann := a.Join("ann")
					c.SetDelay(hop)
					c.do(a, func(r *room.Room) {
						r.SendCommand("hello", room.To{Key: "b"}, "there", plain)
						r.CreateRoom("make", room.To{Type: "other"}, plain)
						r.Move("go", room.To{Key: "b"}, []room.Place{{Actor: "ann", Payload: "gold"}}, plain)
					})
					for elapsed := hop / 2; elapsed < 20*hop; elapsed += hop {
						if c.Advance(hop); elapsed == at {
							[]func(){a.Failover, b.Failover, a.Transfer, b.Transfer}[fault]()
						}
						if there, ok := ann.Moving(); ok && !slices.Contains(there.Seated(), "ann") {
							there.Join("ann")
						}
						if !slices.Contains(append(a.Seated(), b.Seated()...), "ann") {
							t.Fatal("ann has no seat in either room")
						}
					}
					c.Advance(time.Second)
					a.Failover()
					c.Advance(time.Second)
					for r, want := range map[*roomtest.Room][]string{
						a: {"ann moved", "go: done test-2 [ann] []", "hello: done test-2 thanks", "make: done test-3"},
						b: {`ann came from test with "gold", invited false`, "hello there from test"},
					} {
						if got := slices.Sorted(slices.Values(lines(r))); !slices.Equal(got, want) {
							t.Errorf("room %s was told %q, want %q", r.ID(), got, want)
						}
					}
					if n := len(c.Rooms()); n != 3 {
						t.Errorf("there are %d rooms, want 3", n)
					}
				})
			}
		}
	}
}

func TestARepeatDoesNotFollowAKeyToAnotherRoom(t *testing.T) {
	c := newCouriers(t)
	a, first := c.room(), c.New(roomtest.Options{Key: "k"})
	c.do(a, func(r *room.Room) { r.SendCommand("hello", room.To{Key: "k"}, "once", plain) })
	first.Close()
	second := c.New(roomtest.Options{Key: "k"})
	a.Failover()
	c.Advance(time.Second)
	c.want(a, "hello: done test-2 thanks")
	c.want(second)
}

func TestATimeOutNamesItsCause(t *testing.T) {
	c := newCouriers(t)
	tries := 0
	c.Backend("bank", func(roomtest.Call) (any, error) { tries++; return nil, roomtest.ErrUnreachable })
	c.SetNoHost(true)
	a := c.room()
	c.do(a, func(r *room.Room) {
		r.Call("pay", "bank", nil, room.RequestOptions{Timeout: 3 * time.Second})
		r.CreateRoom("make", room.To{Type: "other"}, plain)
	})
	c.Advance(2900 * time.Millisecond)
	c.want(a)
	c.Advance(200 * time.Millisecond)
	c.SetNoHost(false)
	c.Advance(time.Minute)
	if c.want(a, "pay: timed_out", "make: done test-2"); tries < 3 || tries > 10 {
		t.Errorf("the backend was tried %d times in 3 s", tries)
	}
}

func TestACallThatMayHaveArrivedNeverReadsNotFound(t *testing.T) {
	c := newCouriers(t)
	c.Backend("bank", func(roomtest.Call) (any, error) { return nil, roomtest.ErrUnreachable })
	a := c.room()
	c.do(a, func(r *room.Room) { r.Call("pay", "bank", nil, plain) })
	c.Backend("bank", nil)
	c.Advance(time.Second)
	c.want(a, "pay: timed_out")
}

func TestAClosedRoomsRequestsStillGoOut(t *testing.T) {
	c := newCouriers(t)
	paid := 0
	c.Backend("bank", func(roomtest.Call) (any, error) { paid++; return nil, nil })
	a := c.room()
	c.do(a, func(r *room.Room) {
		r.Call("pay", "bank", nil, plain)
		r.SendCommand("score", room.To{Key: "board", Type: "other"}, "3", plain)
		r.Close(nil)
	})
	if _, closed := a.Ending(); !closed || paid != 1 {
		t.Fatalf("closed is %t, and the backend was called %d times", closed, paid)
	}
	c.want(c.Keyed("board"), "score 3 from test")
}

func TestRequestsPastTheLimitFail(t *testing.T) {
	c := newCouriers(t)
	c.Backend("bank", func(roomtest.Call) (any, error) { return nil, roomtest.ErrUnreachable })
	a := c.room()
	for range limits.SentBytes/limits.GameBody + 1 {
		c.do(a, func(r *room.Room) { r.Call("pay", "bank", strings.Repeat("x", limits.GameBody-1000), plain) })
	}
	c.want(a, "pay: limit")
	c.Advance(time.Minute)
	c.do(a, func(r *room.Room) { r.Call("again", "bank", strings.Repeat("x", limits.GameBody-1000), plain) })
	c.want(a, "pay: limit", "pay: timed_out", "pay: timed_out", "pay: timed_out", "pay: timed_out")
}

func TestAReplyThatPanicsCostsOnlyItself(t *testing.T) {
	c := newCouriers(t)
	a := c.New(roomtest.Options{AllowFaults: true})
	c.do(a, func(r *room.Room) {
		r.Call("first", "nobody", nil, room.RequestOptions{Context: "panic"})
		r.Call("second", "nobody", nil, plain)
	})
	if c.want(a, "second: not_found"); len(a.Faults()) != 1 {
		t.Fatalf("the faults are %v", a.Faults())
	}
}

func TestARoomThatHasForgottenARequestDoesNotTakeItAgain(t *testing.T) {
	c := newCouriers(t, func(t *room.Type) { t.SnapshotInterval = time.Hour })
	c.Advance(time.Second)
	a, b, crowd := c.room(), c.room(), c.room()
	c.do(a, func(r *room.Room) { r.SendCommand("hello", to(b), "once", plain) })
	c.Advance(limits.RequestMemory + time.Second)
	c.do(crowd, func(r *room.Room) {
		for range limits.KeptRequests + 1 {
			r.SendCommand("refuse", to(b), nil, plain)
		}
	})
	b.Failover()
	a.Failover()
	c.Advance(time.Second)
	c.want(a, "hello: timed_out test-2")
	c.want(b, "hello once from test")
}

func TestSeatsAreReservedAllOrNone(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.room()
	b.Join("ann")
	reserve := func(actors ...room.Actor) {
		c.do(a, func(r *room.Room) {
			r.Reserve("seats", to(b), room.Places(actors...), room.RequestOptions{Hold: time.Minute})
		})
	}
	reserve("bob", "cy", "di")
	reserve("ann", "bob", "cy")
	c.want(a, "seats: room_full test-2", "seats: done test-2")
	if _, err := b.TryJoin(roomtest.Join{Actor: "di"}); !errors.Is(err, client.ErrRoomFull) {
		t.Fatalf("a stranger's join gave %v", err)
	}
	c.do(b, func(r *room.Room) { r.SetLocked(true) })
	b.Failover()
	c.Advance(50 * time.Second)
	b.Join("bob")
	c.Advance(11 * time.Second)
	c.want(b, `bob came from test with "", invited false`, "cy never came")
	if err := b.Reserve(room.Sender{Room: "x"}, room.Places("di")...); !errors.Is(err, client.ErrRoomLocked) {
		t.Fatalf("a reservation in a locked room gave %v", err)
	}
}

func TestAReservationOpensNoDoorThatOnlyTheCreatorMay(t *testing.T) {
	c := newCouriers(t)
	a := c.room()
	c.do(a, func(r *room.Room) {
		r.Reserve("seats", room.To{Type: "other", ReservedOnly: true}, room.Places("ann"), plain)
	})
	b, stranger := c.Room("test-2"), room.Sender{Room: "stranger"}
	if _, err := b.TryJoin(roomtest.Join{Actor: "bob"}); !errors.Is(err, client.ErrRoomLocked) {
		t.Errorf("a stranger's join gave %v", err)
	}
	for _, err := range []error{b.Reserve(stranger, room.Places("bob")...), a.Reserve(stranger, room.Places(room.Actor("guest-"+strings.Repeat("a", 30)))...)} {
		if !errors.Is(err, client.ErrForbidden) {
			t.Errorf("a stranger's reservation gave %v", err)
		}
	}
	b.Join("ann")
	c.want(b, `ann came from test with "", invited true`)
	if err := b.Reserve(room.Sender{Room: a.ID()}, room.Place{Actor: "ann", Payload: "gold"}); !errors.Is(err, client.ErrRefused) {
		t.Errorf("a payload that no join could carry gave %v", err)
	}
}

func TestTheCreatorsReservationReportsWhoNeverCame(t *testing.T) {
	c := newCouriers(t)
	a := c.New(roomtest.Options{Reserved: []room.Actor{"ann", "bob"}})
	a.Join("ann")
	c.Advance(6 * time.Second)
	c.want(a, "bob never came")
}

func TestAWatchEndsWhenSomeoneIsGone(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.New(roomtest.Options{Reserved: []room.Actor{"bob"}})
	ann := b.Join("ann")
	watch := func(actors ...room.Actor) { c.do(a, func(r *room.Room) { r.Watch("gone", to(b), actors, plain) }) }
	watch("ann", "bob")
	b.Join("bob")
	b.Failover()
	c.Advance(10 * time.Minute)
	c.want(a)
	ann.Leave()
	watch("bob")
	b.Close()
	c.Advance(0)
	c.want(a, "gone: done test-2 [] [ann]", "gone: room_closed test-2")
}

func TestAHeldJoinWaitsWhileTheRoomPlaysOn(t *testing.T) {
	c := newCouriers(t)
	a := c.room()
	var answer error
	var ids []string
	c.profile = &room.Lookup{Backend: "profiles"}
	c.Backend("profiles", func(call roomtest.Call) (any, error) { ids = append(ids, call.ID); return "a wizard", answer })
	a.Join("ann")
	answer = errors.New("this account is banned")
	if _, err := a.TryJoin(roomtest.Join{Actor: "bob"}); !errors.Is(err, client.ErrRefused) || !strings.Contains(err.Error(), answer.Error()) {
		t.Errorf("a refused profile gave %v", err)
	}
	answer, ids = roomtest.ErrUnreachable, nil
	c.do(a, func(r *room.Room) { r.Call("meanwhile", "profiles", nil, room.RequestOptions{Timeout: time.Second}) })
	if _, err := a.TryJoin(roomtest.Join{Actor: "cy"}); !errors.Is(err, client.ErrRefused) || !strings.Contains(err.Error(), "did not answer") {
		t.Errorf("a dead backend gave %v", err)
	}
	if slices.Sort(ids); len(slices.Compact(ids)) != 2 {
		t.Errorf("two calls were repeated under the ids %q", ids)
	}
	answer = nil
	a.Join("bob")
	a.Join("cy")
	c.want(a, "ann is a wizard", "meanwhile: timed_out", "bob is a wizard", "cy is a wizard")
}
