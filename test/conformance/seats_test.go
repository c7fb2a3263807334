package conformance

import (
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var seats = []scenario{
	{"leave", leave},
	{"kick", kick},
	{"room-closes", roomCloses},
	{"grace-and-return", graceAndReturn},
	{"grace-expires", graceExpires},
	{"silent-router", silentRouter},
	{"second-device", secondDevice},
	{"reload", reload},
	{"the-later-join-wins", laterJoinWins},
}

// ends checks a session's last event, and that the session reports the same from then on.
func (p *player) ends(reason, code string) event {
	p.Helper()
	e := p.next("ended")
	p.equal("the reason and the error", []string{e.Reason, e.Error.Code, p.state().Error.Code}, []string{reason, code, code})
	p.refused(request{Op: "command", Name: "Count"}, code, "")
	return e
}

func leave(r *rig) {
	id := r.room()
	ann, bob := r.player("ann").join(id), r.player("bob").join(id)
	last := bob.send(probe.Count{N: 1})
	bob.must(request{Op: "leave"}, nil)
	bob.ends("left", "left")
	bob.answer(last)
	r.equal("the reason", ann.next("seat_left", about("bob")).Reason, "left")
	r.equal("grace windows", len(ann.all("grace_started")), 0)
	r.equal("the seats", ann.state().Seats, []seat{{Actor: "ann"}})
}

func kick(r *rig) {
	id := r.room()
	ann, bob := r.player("ann").join(id), r.player("bob").join(id)
	ann.do(probe.Kick{Actor: "bob", Reason: "too good"})
	r.equal("the game's words", bob.ends("kicked", "kicked").Detail, "too good")
	r.equal("the reason", ann.next("seat_left", about("bob")).Reason, "kicked")
	bob.must(request{Op: "leave"}, nil)
}

func roomCloses(r *rig) {
	id := r.room()
	ann := r.player("ann").join(id)
	ann.send(probe.Close{Result: "ann wins"})
	want := &ending{Reason: "finished", Result: []byte(`"ann wins"`)}
	r.equal("the ending", ann.ends("room_closed", "room_closed").Ending, want)
	cluster.Await(r, func() error {
		if got := ask[room](ann, request{Op: "get", Name: id}); got.Phase != "closed" {
			return fmt.Errorf("the room is %s", got.Phase)
		}
		return nil
	})
	r.equal("the room's ending", ask[room](ann, request{Op: "get", Name: id}).Ending, want)
	r.player("bob").refused(request{Op: "join", Name: id}, "room_closed", "")
}

func graceAndReturn(r *rig) {
	id, proxy := r.room(probe.Grace(time.Hour)), cluster.NewProxy(r, r.router)
	ann, bob := r.player("ann").join(id), r.player("bob", proxy.Addr()).join(id)
	cut := time.Now()
	proxy.Cut()
	bob.next("recovering")
	r.due(ann.next("grace_started", about("bob")).Deadline, cut, time.Hour)
	r.equal("the seats", ann.state().Seats, []seat{{Actor: "ann"}, {Actor: "bob", InGrace: true}})

	// What happens meanwhile reaches bob as events when he is back.
	waiting := bob.send(probe.Count{N: 1})
	bob.must(request{Op: "input", Name: probe.InputName, Body: []byte("1")}, nil)
	r.player("cat").join(id)
	ann.do(probe.SetProperty{Name: "round", Value: "2"})
	ann.do(probe.Put{ID: "flag", Text: "up"})
	proxy.Heal()

	r.equal("the cause", bob.next("resumed").Cause, "reconnect")
	r.equal("the seat that joined", bob.next("seat_joined").Seat, seat{Actor: "cat"})
	r.equal("the properties", bob.next("properties_changed").Properties, properties{"round": "2"})
	bob.wantChange("shown", "flag", "up")
	r.equal("bob returned", ann.next("grace_ended", about("bob")).Returned, true)
	bob.durable(waiting)
	bob.sees(probe.LedgerID("bob"), probe.Ledger{Applied: 1, Last: 1})
	r.equal("recovering events", len(bob.all("recovering")), 1)
	bob.checkChanges()
}

func graceExpires(r *rig) {
	id, proxy := r.room(probe.Grace(300*time.Millisecond)), cluster.NewProxy(r, r.router)
	ann, bob := r.player("ann").join(id), r.player("bob", proxy.Addr()).join(id)
	proxy.Cut()
	bob.next("recovering")
	waiting := bob.send(probe.Count{N: 1})
	ann.next("grace_started", about("bob"))
	r.equal("bob returned", ann.next("grace_ended", about("bob")).Returned, false)
	r.equal("the reason", ann.next("seat_left", about("bob")).Reason, "expired")
	proxy.Heal()
	bob.ends("expired", "expired")
	bob.refused(request{Op: "answer", Seq: waiting}, "unknown", "")
	bob.refused(request{Op: "durable", Seq: waiting}, "unknown", "")
}

func silentRouter(r *rig) {
	proxy := cluster.NewProxy(r, r.router)
	ann := r.player("ann", proxy.Addr(), r.router).join(r.room())
	proxy.BlackHole()
	ann.durable(ann.send(probe.Count{N: 1}))
	r.equal("the cause", ann.next("resumed").Cause, "reconnect")
	ann.sees(probe.LedgerID("ann"), probe.Ledger{Applied: 1, Last: 1})
}

func secondDevice(r *rig) {
	id := r.room(probe.Capacity(1, 0))
	phone := r.player("ann").join(id)
	phone.do(probe.Count{N: 1})
	laptop := r.player("ann").join(id)
	phone.ends("replaced", "replaced")
	seq := laptop.send(probe.Count{N: 2})
	r.equal("the new session's first number", seq, uint64(1))
	laptop.durable(seq)
	laptop.sees(probe.LedgerID("ann"), probe.Ledger{Applied: 2, Last: 2})
	r.equal("the laptop's error", laptop.state().Error == nil, true)
}

// reload drops a client and makes another, which knows nothing but who the player is.
func reload(r *rig) {
	const actor = "reloader"
	r.declare(probe.Capacity(2, 0))
	anyRoom := request{Filter: &filter{Type: r.roomType}}
	page := r.player(actor).joinBy(anyRoom)
	id := page.state().RoomID
	bob := r.player("bob").join(id)
	page.do(probe.Put{ID: probe.SecretID(actor), Text: "my hand"})
	page.do(probe.Lock{Locked: true})
	cluster.Await(r, func() error {
		if rooms := ask[[]room](page, request{Op: "actor_rooms"}); len(rooms) != 1 || rooms[0].ID != id {
			return fmt.Errorf("the actor's rooms are %+v", rooms)
		}
		return nil
	})
	for _, way := range []request{anyRoom, {Name: id}} {
		page.close()
		page.ends("", "closed")
		bob.next("grace_started", about(actor))
		page = r.player(actor).joinBy(way)
		r.equal("the room", page.state().RoomID, id)
		r.equal("the actor returned", bob.next("grace_ended", about(actor)).Returned, true)
		page.sees(probe.SecretID(actor), probe.Item{Text: "my hand"})
	}
	r.equal("seats given up", len(bob.all("seat_left")), 0)
}

// laterJoinWins does what React's strict mode does: it joins, at once joins again, and leaves the first session.
func laterJoinWins(r *rig) {
	const rounds, key = 8, "strict-mode"
	r.declare(probe.Capacity(2, 0))
	byFilter := request{Filter: &filter{Type: r.roomType}}
	bob := r.player("bob").joinBy(byFilter)
	byID := request{Name: bob.state().RoomID}
	twice := func(actor string, earlier, later request) *player {
		later.Earlier = &earlier
		page := r.player(actor).joinBy(later)
		page.durable(page.send(probe.Count{N: 1}))
		return page
	}
	for round := range 2 * rounds {
		way, actor := []request{byID, byFilter}[round%2], fmt.Sprint("strict-", round)
		page := twice(actor, way, way)
		r.equal("the room", page.state().RoomID, byID.Name)
		bob.do(probe.Save{})
		r.equal("seats taken and given up", []int{len(bob.all("seat_joined")), len(bob.all("seat_left"))}, []int{round + 1, round})
		page.must(request{Op: "leave"}, nil)
		bob.next("seat_left", about(actor))
	}

	// Here the client cannot know that both calls lead to one room.
	byID, byKey := request{Name: r.player("creator").create(options{Key: key}).ID}, request{Key: "~" + key}
	for range rounds {
		twice("creator", byKey, byID).must(request{Op: "leave"}, nil)
		twice("creator", byID, byKey).must(request{Op: "leave"}, nil)
	}
}
