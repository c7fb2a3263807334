package roomtest_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestAMoveTellsBothRoomsWhoCame(t *testing.T) {
	c := newCouriers(t)
	a := c.room()
	ann, bob, cy := a.Join("ann"), a.Join("bob"), a.Join("cy")
	c.do(a, func(r *room.Room) {
		r.Move("go", room.To{Type: "other"}, []room.Place{{Actor: "ann", Payload: "gold"}, {Actor: "bob"}, {Actor: "cy", Payload: "banned"}}, plain)
		r.Move("twice", room.To{Type: "other"}, room.Places("ann"), plain)
	})
	b := c.follow(ann).Room()
	if why, _ := ann.Ended(); why.Reason != client.LeaveMoved {
		t.Fatalf("ann's old session ended as %q", why.Reason)
	}
	if _, err := cy.Follow(); !errors.Is(err, client.ErrRefused) {
		t.Fatalf("cy's join gave %v", err)
	}
	c.Advance(time.Second)
	c.want(b, `ann came from test with "gold", invited true`, "cy never came")
	c.Advance(time.Minute)
	c.want(a, "twice: refused [] [ann]", "ann moved", "go: done test-2 [ann] [bob cy]")
	c.want(b, `ann came from test with "gold", invited true`, "cy never came", "bob never came")
	if _, ended := bob.Ended(); ended || !slices.Equal(a.Seated(), []room.Actor{"bob", "cy"}) {
		t.Fatalf("the old room seats %q", a.Seated())
	}
}

func TestTheOldSeatOutlastsItsGraceUntilTheMoveIsOver(t *testing.T) {
	c := newCouriers(t)
	a := c.room()
	ann, bob := a.Join("ann"), a.Join("bob")
	ann.Drop()
	bob.Drop()
	c.do(a, func(r *room.Room) { r.Move("go", room.To{Type: "other"}, room.Places("ann", "bob"), plain) })
	c.Advance(20 * time.Second)
	a.Failover()
	if err := ann.Return(); err != nil {
		t.Fatal(err)
	}
	c.follow(ann)
	c.Advance(time.Minute)
	c.want(a, "ann moved", "go: done test-2 [ann] [bob]", "bob expired")
}

func TestAMoveMayKeepTheOldSeats(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.room()
	ann := a.Join("ann")
	a.Join("bob")
	b.Join("bob")
	c.do(a, func(r *room.Room) {
		r.Move("go", to(b), room.Places("ann", "bob"), room.RequestOptions{KeepSeats: true})
	})
	c.follow(ann)
	c.want(a, "go: done test-2 [ann bob] []")
	if len(a.Seated()) != 2 {
		t.Fatalf("the old room seats %q", a.Seated())
	}
}

func TestAPlayerWhoCameAndWentCountsAsArrived(t *testing.T) {
	for _, closes := range []bool{false, true} {
		c := newCouriers(t)
		a, b := c.room(), c.room()
		ann := a.Join("ann")
		c.SetDelay(time.Second)
		c.do(a, func(r *room.Room) { r.Move("go", to(b), room.Places("ann"), plain) })
		c.Advance(2 * time.Second)
		if _, told := ann.Moving(); !told {
			t.Fatal("ann was not told")
		}
		if b.Join("ann").Leave(); closes {
			b.Close()
		}
		c.Advance(time.Minute)
		c.want(a, "ann moved", "go: done test-2 [ann] []")
	}
}

func TestAPlayerStaysWhenTheOtherRoomCloses(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.room()
	a.Join("ann")
	c.do(a, func(r *room.Room) { r.Move("go", to(b), room.Places("ann"), plain) })
	b.Close()
	c.Advance(time.Second)
	c.want(a, "go: done test-2 [] [ann]")
}

func TestARoomClosesOnlyOnceItsPlayersHaveMoved(t *testing.T) {
	for name, fault := range map[string]func(*roomtest.Room){
		"none": func(*roomtest.Room) {}, "failover": (*roomtest.Room).Failover, "transfer": (*roomtest.Room).Transfer,
	} {
		for _, rate := range []uint32{0, 10} {
			t.Run(name, func(t *testing.T) {
				c := newCouriers(t, func(t *room.Type) { t.TickRate = rate })
				a := c.room()
				ann, bob, cy := a.Join("ann"), a.Join("bob"), a.Join("cy")
				c.SetDelay(time.Second)
				c.do(a, func(r *room.Room) {
					r.Move("home", room.To{Key: "lobby", Type: "other"}, room.Places("ann", "bob"), plain)
					r.Close("ann won")
				})
				if why, _ := cy.Ended(); why.Reason != client.LeaveRoomClosed {
					t.Fatalf("a player who is not moving is told %q", why.Reason)
				}
				fault(a)
				if _, err := a.TryJoin(roomtest.Join{Actor: "di"}); !errors.Is(err, client.ErrRoomClosed) {
					t.Fatalf("a join gave %v", err)
				}
				c.follow(ann)
				if why, _ := ann.Ended(); why.Reason != client.LeaveMoved {
					t.Fatalf("ann's old session ended as %q", why.Reason)
				}
				if _, ended := bob.Ended(); ended {
					t.Fatal("bob lost the old seat before the reservation ended")
				}
				c.Advance(time.Minute)
				ending, closed := a.Ending()
				if why, _ := bob.Ended(); !closed || text(ending.Result) != "ann won" || why.Reason != client.LeaveRoomClosed {
					t.Fatalf("the ending is %+v, and bob's %+v", ending, why)
				}
				c.want(a)
			})
		}
	}
}

func TestRoomsThatCloseWhileMovingPlayersToEachOtherDoNotWaitForEachOther(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.room()
	a.Join("ann")
	b.Join("bob")
	c.do(a, func(r *room.Room) { r.Move("go", to(b), room.Places("ann"), plain) })
	c.do(b, func(r *room.Room) { r.Move("go", to(a), room.Places("bob"), plain) })
	c.do(a, func(r *room.Room) { r.Close(nil) })
	c.want(b, "go: done test [] [bob]")
	c.do(b, func(r *room.Room) { r.Close(nil) })
	for _, r := range c.Rooms() {
		if _, closed := r.Ending(); !closed {
			t.Errorf("room %s is still open", r.ID())
		}
	}
}

func TestARoomThatOnlyWaitsForItsMovesAnswersThatItIsClosed(t *testing.T) {
	c := newCouriers(t)
	a, b := c.room(), c.room()
	b.Join("bob")
	c.do(b, func(r *room.Room) { r.Move("go", room.To{Type: "other"}, room.Places("bob"), plain) })
	c.SetDelay(time.Millisecond)
	c.do(a, func(r *room.Room) {
		r.SendCommand("close", to(b), nil, plain)
		r.SendCommand("behind", to(b), nil, plain)
	})
	c.Advance(time.Second)
	c.do(a, func(r *room.Room) { r.Reserve("late", to(b), room.Places("cy"), plain) })
	c.Advance(time.Second)
	c.want(a, "close: done test-2 thanks", "behind: room_closed test-2", "late: room_closed test-2")
}

func TestALostRoomKeepsTheEndingThatItsPlayersWereTold(t *testing.T) {
	c := newCouriers(t, func(t *room.Type) { t.OnLoss = room.LossClose })
	a := c.room()
	a.Join("ann")
	c.do(a, func(r *room.Room) {
		r.Move("home", room.To{Type: "other"}, room.Places("ann"), plain)
		r.Close("ann won")
	})
	a.Failover()
	if ending, _ := a.Ending(); text(ending.Result) != "ann won" {
		t.Fatalf("the ending is %+v", ending)
	}
}
