package conformance

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/games/queue"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	sdkroom "github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var queues = []scenario{
	{"queue-matched", queueMatched},
	{"queue-cancelled", queueCancelled},
	{"queue-cancelled-out-of-contact", queueCancelledOutOfContact},
	{"queue-changed-mind", queueChangedMind},
	{"queue-match-refuses", queueMatchRefuses},
	{"party-to-match-and-back", partyToMatchAndBack},
	{"party-refused-and-cancelled", partyRefusedAndCancelled},
	{"party-follows-to-room", partyFollowsToRoom},
	{"one-party-at-a-time", onePartyAtATime},
}

// queue declares the type, and a queue of the same name for two teams. It returns the queue's room.
func (r *rig) queue(teamSize int, equal ...string) string {
	r.Helper()
	r.declare(probe.OfGame("hall"), probe.TickRate(0))
	params := cluster.Must(sdkroom.NewBody(queue.Declaration{Name: r.roomType, Type: r.roomType, Teams: 2, TeamSize: teamSize, Equal: equal}))(r)
	req := &roomdv1.CreateRoomRequest{Type: queue.Name, Key: queue.Key(r.roomType), Params: params, RequestId: r.roomType}
	return cluster.Must(r.Rooms.CreateRoom(r.Context(), req))(r).GetRoom().GetId()
}

// member is a player whose actor is this scenario's alone, since a party's is looked up in all rooms.
func (r *rig) member(name string, addrs ...string) *player {
	r.Helper()
	return r.player(r.roomType+"-"+name, addrs...)
}

func (p *player) enqueue(with properties) *player {
	p.Helper()
	p.must(request{Op: "queue", Name: p.roomType, Options: options{Properties: with}}, nil)
	return p
}

// match waits for the newest ticket's match, and returns its room.
func (p *player) match() string {
	p.Helper()
	return p.stateOf(ask[int](p, request{Op: "match"})).RoomID
}

func (p *player) waited() int { return ask[ticket](p, request{Op: "ticket"}).WaitedMs }

// waits returns once the ticket has waited so long.
func (p *player) waits(ms int) (waited int) {
	p.Helper()
	cluster.Await(p, func() error {
		if waited = p.waited(); waited < ms {
			return fmt.Errorf("the ticket has waited %d ms, want %d", waited, ms)
		}
		return nil
	})
	return waited
}

func queueMatched(r *rig) {
	r.queue(1, "region")
	eu := properties{"region": "eu"}
	ann := r.player("ann")
	ann.refused(request{Op: "queue", Name: "nowhere"}, "not_found", `there is no queue "nowhere"`)
	ann.refused(request{Op: "queue", Name: r.roomType}, "refused", `needs the property "region"`)
	since := time.Now()
	held := ask[ticket](ann.enqueue(eu), request{Op: "ticket"})
	r.equal("the ticket", []any{held.Queue, held.Size}, []any{r.roomType, 1})
	r.player("far").enqueue(properties{"region": "us"})

	// A reloaded page's ticket keeps its waiting time, though the queue has been idle meanwhile.
	ann.waits(500)
	ann.close()
	ann = r.player("ann").enqueue(eu)
	if waited := ann.waited(); waited < 400 || waited > int(2*time.Since(since).Milliseconds()) {
		r.Fatalf("after %v the ticket has waited %d ms", time.Since(since), waited)
	}

	bob := r.player("bob").enqueue(eu)
	ann.next("moved")
	r.equal("a late cancellation", ask[string](ann, request{Op: "cancel"}), "matched")
	id := ann.match()
	r.equal("the other player's room", bob.match(), id)
	r.equal("the session of a second call", ask[int](ann, request{Op: "match"}), 2)
	waited := ann.waited()
	r.equal("the end of the session in the queue", ann.ended(1), "moved")
	r.equal("the waiting time after the match", ann.waited(), waited)

	for range 3 {
		ann.enqueue(eu)
		bob.enqueue(eu)
		next := ann.match()
		r.equal("a ticket straight after a match gets a match of its own", []any{next != id, bob.match()}, []any{true, next})
		id = next
	}
}

func queueCancelled(r *rig) {
	id := r.queue(1)
	ann := r.player("ann").enqueue(nil)
	for range 2 {
		r.equal("the outcome", ask[string](ann, request{Op: "cancel"}), "cancelled")
	}
	ann.refused(request{Op: "match"}, "cancelled", r.roomType)

	_, err := ann.enqueue(nil).try(20*time.Millisecond, request{Op: "match"})
	r.equal("a wait that gives up cancels its ticket", errors.Is(err, client.ErrCancelled), true)

	tab := r.player("ann").enqueue(nil)
	ann.enqueue(nil)
	tab.refused(request{Op: "match"}, "replaced", "")
	tab.refused(request{Op: "cancel"}, "replaced", "")
	r.equal("the match of the ticket that was taken over", r.player("bob").enqueue(nil).match(), ann.match())

	ann.enqueue(nil)
	cluster.Must(r.Rooms.CloseRoom(r.Context(), &roomdv1.CloseRoomRequest{Id: id}))(r)
	ann.refused(request{Op: "match"}, "cancelled", "the queue was removed")
}

// The queue keeps nothing of a seat that is gone, so a player who missed the cancellation is only told "expired".
func queueCancelledOutOfContact(r *rig) {
	r.queue(1)
	proxy := cluster.NewProxy(r, r.router)
	ann := r.player("ann", proxy.Addr()).enqueue(nil)
	proxy.Cut()
	ann.next("recovering")
	r.equal("the outcome in another tab", ask[string](r.player("ann").enqueue(nil), request{Op: "cancel"}), "cancelled")
	proxy.Heal()
	r.equal("the outcome", ask[string](ann, request{Op: "cancel"}), "cancelled")
	ann.refused(request{Op: "match"}, "cancelled", r.roomType)
}

func queueChangedMind(r *rig) {
	r.queue(1, "mode")
	r.player("ann").enqueue(properties{"mode": "ranked"}).close()
	ann := r.player("ann").enqueue(properties{"mode": "casual"})
	r.player("cat").enqueue(properties{"mode": "ranked"})
	bob := r.player("bob").enqueue(properties{"mode": "casual"})
	r.equal("a reloaded page's match is of the mode that it now asks for", ann.match(), bob.match())
}

func queueMatchRefuses(r *rig) {
	r.queue(1)
	ann, bob := r.player("ann").enqueue(nil), r.player("bob").enqueue(nil)
	ann.refused(request{Op: "match", Options: options{Payload: "refuse"}}, "refused", "not today")
	ann.refused(request{Op: "match"}, "refused", "not today")
	first := bob.match()
	ann.enqueue(nil)
	second := r.player("cat").enqueue(nil).match()
	r.equal("the next ticket's match", []any{ann.match(), second != first}, []any{second, true})
}

func (p *player) party(op, name string) party {
	p.Helper()
	return ask[party](p, request{Op: "party_" + op, Name: name})
}

// partyIs waits until the party, as this member has it, meets a condition.
func (p *player) partyIs(what string, holds func(party) bool) {
	p.Helper()
	cluster.Await(p, func() error {
		if got := p.party("state", ""); !holds(got) {
			return fmt.Errorf("the party is %+v, and not %s", got, what)
		}
		return nil
	})
}

func idle(p party) bool { return p.Going == "" && !p.Waiting }

// gather makes a party of two, which ann leads.
func (r *rig) gather(addrs ...string) (ann, bob *player, code string) {
	r.Helper()
	ann, bob = r.member("ann", addrs...), r.member("bob", addrs...)
	code = ann.party("create", "").Code
	joined := ask[party](bob, request{Op: "party_join", Code: " " + strings.ToLower(code)})
	members := []string{r.roomType + "-ann", r.roomType + "-bob"}
	r.equal("the party", joined, party{Code: code, Leader: members[0], Members: members})
	ann.partyIs("of two", func(p party) bool { return len(p.Members) == 2 })
	return ann, bob, code
}

// reload replaces a member's device, once routers know of its seats.
func (p *player) reload(name string, seats int, op request) *player {
	p.Helper()
	cluster.Await(p, func() error {
		if rooms := ask[[]room](p, request{Op: "actor_rooms"}); len(rooms) != seats {
			return fmt.Errorf("the actor is in %+v, want %d rooms", rooms, seats)
		}
		return nil
	})
	p.close()
	next := p.member(name)
	next.must(op, nil)
	return next
}

func partyToMatchAndBack(r *rig) {
	r.queue(2)
	r.member("cat").refused(request{Op: "party_resume"}, "not_found", "no party")
	ann, bob, code := r.gather()
	r.equal("the leader has a ticket", ann.party("queue", r.roomType).Waiting, true)
	bob.next("party_queued")
	r.equal("the ticket's size", ask[ticket](bob, request{Op: "ticket"}).Size, 2)
	bob = bob.reload("bob", 1, request{Op: "party_join", Code: code})
	bob.next("party_queued")

	cat, dan := r.member("cat").enqueue(nil), r.member("dan").enqueue(nil)
	id := cat.match()
	r.equal("the others' rooms", []string{dan.match(), ann.next("party_match").RoomID, bob.next("party_match").RoomID}, []string{id, id, id})
	r.equal("a late cancellation", ask[string](bob, request{Op: "party_cancel"}), "matched")
	ann.partyIs("in the match", func(p party) bool { return idle(p) && p.Match == id })
	ann.ended(1)
	ann = ann.reload("ann", 2, request{Op: "party_resume"})
	r.equal("the match after a reload", ann.next("party_match").RoomID, id)

	cluster.Must(r.Rooms.CloseRoom(r.Context(), &roomdv1.CloseRoomRequest{Id: id}))(r)
	ann.partyIs("together again", func(p party) bool { return p.Match == "" && len(p.Members) == 2 })
	ann.party("queue", r.roomType)
	cat.enqueue(nil)
	id = dan.enqueue(nil).match()
	r.equal("the second match", []string{ann.next("party_match").RoomID, bob.next("party_match").RoomID}, []string{id, id})
	r.equal("failures", len(ann.all("party_failed"))+len(bob.all("party_failed")), 0)
}

func partyRefusedAndCancelled(r *rig) {
	r.queue(2, "region")
	ann, bob, _ := r.gather()
	enter := request{Op: "party_queue", Name: r.roomType, Options: options{Properties: properties{"region": "eu"}}}
	bob.refused(enter, "rejected", "only the leader")
	ann.refused(request{Op: "party_queue", Name: "nowhere"}, "refused", `there is no queue "nowhere"`)
	ann.refused(request{Op: "party_queue", Name: r.roomType}, "refused", `needs the property "region"`)
	bob.partyIs("told why", func(p party) bool { return strings.Contains(p.Problem, "region") })
	r.equal("a cancellation with no ticket", ask[string](bob, request{Op: "party_cancel"}), "cancelled")

	ann.must(enter, nil)
	bob.next("party_queued")
	r.equal("a member's cancellation", ask[string](bob, request{Op: "party_cancel"}), "cancelled")
	r.equal("that member has a ticket", bob.party("state", "").Waiting, false)
	ann.partyIs("out of the queue", idle)

	// The second attempt replaces the first, whose move may still be under way.
	ann.must(enter, nil)
	enter.Options.Properties = properties{"region": "us"}
	r.equal("the leader has the second ticket", ask[party](ann, enter).Waiting, true)
	bob.party("leave", "")
	r.equal("the end of the member's session", bob.next("party_ended").Reason, "left")
	ann.partyIs("alone and out of the queue", func(p party) bool { return idle(p) && len(p.Members) == 1 })
	r.equal("failures", len(ann.all("party_failed"))+len(bob.all("party_failed")), 0)
}

func partyFollowsToRoom(r *rig) {
	id := r.room(probe.Capacity(2, 0))
	ann, bob, _ := r.gather()
	cat := r.member("cat").join(id)
	ann.refused(request{Op: "party_follow", Name: id}, "refused", "")
	cat.must(request{Op: "leave"}, nil)

	ann.join(id)
	r.equal("the leader's room", ann.party("follow", id).Match, id)
	r.equal("the member's room", bob.next("party_match").RoomID, id)
	r.equal("the leader's joins", len(ann.all("joined")), 1)
	bob = bob.reload("bob", 2, request{Op: "party_resume"})
	r.equal("the room after a reload", bob.next("party_match").RoomID, id)

	r.equal("the next leader", ann.party("promote", r.roomType+"-bob").Leader, r.roomType+"-bob")
	bob.party("remove", r.roomType+"-ann")
	r.equal("the removed member's end", ann.next("party_ended").Reason, "kicked")
	r.equal("its session in the room lasts", ann.state().Error == nil, true)

	cat.joinBy(request{Filter: &filter{Type: r.roomType}, Options: options{Code: true}})
	r.member("dan").refused(request{Op: "party_join", Code: cat.state().Code}, "not_found", "not of a party")
}

func onePartyAtATime(r *rig) {
	ann, bob, code := r.gather()
	alone := func(p party) bool { return len(p.Members) == 1 }
	bob.refused(request{Op: "party_join", Code: "CDFHJKMN"}, "not_found", "")
	r.equal("the members after a wrong code", len(bob.party("state", "").Members), 2)
	other := bob.party("create", "").Code
	ann.partyIs("without the member who made another", alone)

	cat := r.member("cat")
	cat.must(request{Op: "party_join", Code: code}, nil)
	ann.partyIs("of two again", func(p party) bool { return len(p.Members) == 2 })
	cat.reload("cat", 1, request{Op: "party_join", Code: other})
	ann.partyIs("without the member who reloaded into another", alone)
}

func queueAndListThroughFailover(r *rig) {
	queueRoom := r.queue(2)
	doomed := cluster.Must(r.AddRouter(r.Context(), cluster.Spec{}))(r)
	// The other router is out of reach at first, so that these clients are sure to be on this one.
	other := cluster.NewProxy(r, r.router)
	other.Cut()
	addrs := []string{r.driver.addr(doomed), other.Addr()}
	ann, bob, _ := r.gather(addrs...)
	ann.party("queue", r.roomType)
	bob.next("party_queued")
	cat := r.member("cat", addrs...).enqueue(nil)
	gone := cat.create(options{}).ID
	cat.must(request{Op: "watch_rooms", Options: options{Type: r.roomType}}, nil)
	cat.lists(gone)
	waited := cat.waits(300)

	doomed.Kill()
	cluster.Must(r.Rooms.CloseRoom(r.Context(), &roomdv1.CloseRoomRequest{Id: gone}))(r)
	other.Heal()
	cat.lists()

	// The far room of a move is on the host that is lost, and so are the party and the queue.
	first, second := cat.create(options{}).ID, cat.create(options{}).ID
	eve := r.member("eve").join(first)
	eve.sendTo(1, second, false)
	eve.next("moved")
	r.spareHost(queueRoom).Kill()
	r.equal("the room that following gives", eve.stateOf(eve.follow(1)).RoomID, second)
	r.equal("the old session's end", eve.ended(1), "moved")
	r.equal("moved events", len(eve.all("moved")), 1)

	r.equal("the waiting time has not gone back", cat.waited() >= waited, true)
	cat.waits(cat.waited() + 200)
	id := r.member("dan").enqueue(nil).match()
	r.equal("the others' rooms", []string{cat.match(), ann.next("party_match").RoomID, bob.next("party_match").RoomID}, []string{id, id, id})
	r.equal("tickets", len(ann.all("party_queued")), 1)
}
