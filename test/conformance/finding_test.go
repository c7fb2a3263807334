package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var finding = []scenario{
	{"create", create},
	{"list", list},
	{"join-in-each-way", joinInEachWay},
	{"refusals", refusals},
	{"giving-up", givingUp},
	{"token-refresh", tokenRefresh},
}

func create(r *rig) {
	r.declare(probe.Capacity(1, 0))
	ann := r.player("ann")
	asked := options{RequestID: "once", Key: "invite <b>/é", Properties: properties{"map": "dunes"}, Reserved: []string{"bob"}}
	made := ann.create(asked)
	r.equal("the room", []any{made.Type, made.Phase, made.Key, made.Properties, made.Capacity, made.Listed, made.Ending == nil},
		[]any{r.roomType, "running", "~" + asked.Key, asked.Properties, 1, false, true})
	r.equal("the room of a repeated request", ann.create(asked).ID, made.ID)
	ann.refused(request{Op: "join", Name: made.ID}, "room_full", "")
	r.player("bob").join(made.ID)
	cluster.Await(r, func() error {
		got := ask[room](ann, request{Op: "get", Name: made.ID}) // ann has no seat, so she is not told whose it is
		if !slices.Equal(got.Seats, []seat{{}}) || got.Progress == nil || got.Progress.Protection != "protected" {
			return fmt.Errorf("the room is %+v", got)
		}
		return nil
	})
	ann.refused(request{Op: "create", Name: r.roomType, Options: options{Key: asked.Key}}, "key_taken", "")
}

func list(r *rig) {
	r.declare()
	ann := r.player("ann")
	odd := properties{"a&b=c [1].é": "x+y %20#"}
	all := []string{ann.create(options{}).ID}
	for range 3 {
		all = append(all, ann.create(options{Properties: odd}).ID)
	}
	ann.create(options{Properties: odd, Unlisted: true})
	listed := func(o options) (ids []string) {
		for _, found := range ask[[]room](ann, request{Op: "list", Options: o}) {
			ids = append(ids, found.ID)
		}
		return ids
	}
	r.equal("rooms, over two pages", listed(options{Type: r.roomType, PageSize: 3}), slices.Sorted(slices.Values(all)))
	r.equal("rooms with a property", listed(options{Type: r.roomType, Properties: odd}), slices.Sorted(slices.Values(all[1:])))
	r.equal("rooms with another value", listed(options{Type: r.roomType, Properties: properties{"a&b=c [1].é": "x"}}), []string(nil))
}

func joinInEachWay(r *rig) {
	r.declare()
	red := properties{"team": "red"}
	id := r.player("creator").create(options{Key: "each-way", Listed: true, Properties: red}).ID
	ann := r.player("ann").join(id)
	first := ann.next("joined")
	r.equal("the first event", []any{first.RoomID, first.Actor, first.Seats, first.Properties}, []any{id, "ann", []seat{{Actor: "ann"}}, red})

	r.player("bob").joinBy(request{Key: "~each-way"})
	r.player("cat").joinBy(request{Filter: &filter{Type: r.roomType, Properties: red}})
	dan := r.player("dan").joinBy(request{Name: id, Options: options{Spectator: true}})
	want := []seat{{Actor: "ann"}, {Actor: "bob"}, {Actor: "cat"}, {Actor: "dan", Spectator: true}}
	for _, other := range want[1:] {
		r.equal("the seat that joined", ann.next("seat_joined").Seat, other)
	}
	r.equal("ann's seats", ann.state().Seats, want)
	r.equal("dan's seats", dan.state().Seats, want)
	dan.refused(request{Op: "command", Name: "Count"}, "forbidden", "spectator")
	dan.refused(request{Op: "input", Name: probe.InputName}, "forbidden", "spectator")

	blue := properties{"team": "blue"}
	eve := r.player("eve").joinBy(request{Filter: &filter{Type: r.roomType, Properties: blue}}).state()
	r.equal("a new room, with the properties asked for", []any{eve.RoomID != id, eve.Properties}, []any{true, blue})
}

func refusals(r *rig) {
	id := r.room(probe.Capacity(2, 0))
	ann, bob := r.player("ann").join(id), r.player("bob")
	join := request{Op: "join", Name: id}
	bob.refused(request{Op: "create", Name: "no-such-type"}, "unknown_type", "no-such-type")
	bob.refused(request{Op: "create", Name: r.roomType, Options: options{Params: probe.Params{Refuse: "no map"}}}, "refused", "no map")
	bob.refused(request{Op: "join", Filter: &filter{Type: r.roomType, Properties: properties{"new": "yes"}, Params: probe.Params{Refuse: "no mode"}}}, "refused", "no mode")
	for _, missing := range []string{"nowhere", "../types", "..", "a?b#c"} {
		bob.refused(request{Op: "get", Name: missing}, "not_found", "")
		bob.refused(request{Op: "join", Name: missing}, "not_found", "")
	}
	bob.refused(request{Op: "join", Key: "nowhere"}, "not_found", "")
	bob.refused(request{Op: "join"}, "invalid", "empty")
	bob.refused(request{Op: "join", Key: strings.Repeat("é", 129)}, "invalid", "258 bytes")
	bob.refused(request{Op: "join", Name: id, Options: options{Payload: probe.Payload{Refuse: "banned"}}}, "refused", "banned")

	ann.do(probe.Lock{Locked: true})
	bob.refused(join, "room_locked", "")
	ann.do(probe.Lock{})
	bob.join(id)
	r.player("cat").refused(join, "room_full", "")

	forged := r.dial(request{Token: "not.a.token"})
	forged.refused(join, "bad_token", "")
	forged.refused(request{Op: "list"}, "bad_token", "")
	ungranted := r.dial(request{Token: cluster.Must(r.Token(auth.Claims{Scope: auth.Player, Subject: "dan"}))(r)})
	ungranted.refused(request{Op: "create", Name: r.roomType}, "forbidden", "")

	bob.close()
	bob.refused(request{Op: "list"}, "closed", "")
	bob.refused(join, "closed", "")
}

func givingUp(r *rig) {
	id := r.room()
	dead := cluster.NewProxy(r, r.router)
	dead.Cut()
	lost := r.player("ann", dead.Addr())
	for _, op := range []string{"get", "join"} {
		_, err := lost.try(time.Second, request{Op: op, Name: id})
		if e, ok := errors.AsType[*client.Error](err); !ok || e.Code != "unavailable" || !e.Retryable {
			r.Fatalf("%s with no router: got %v, want unavailable, and retryable", op, err)
		}
	}
	r.equal("the room, by the second address", ask[room](r.player("bob", dead.Addr(), r.router), request{Op: "get", Name: id}).ID, id)
	r.player("cat", dead.Addr(), r.router).join(id)
}

func tokenRefresh(r *rig) {
	id := r.room()
	token := func(actor string, life time.Duration) string {
		return cluster.Must(r.Token(auth.Claims{Scope: auth.Player, Subject: actor, Expires: time.Now().Add(life)}))(r)
	}
	join, stale := request{Op: "join", Name: id}, token("ann", -time.Hour)
	r.dial(request{Token: stale}).refused(join, "token_expired", "")
	r.dial(request{Tokens: []string{stale}}).refused(join, "token_expired", "")
	r.dial(request{Tokens: []string{stale, token("ann", time.Hour)}}).must(request{Op: "get", Name: id}, nil)

	ann := r.dial(request{Tokens: []string{stale, token("ann", time.Hour)}}).join(id)
	ann.must(request{Op: "get", Name: id}, nil)
	r.equal("tokens asked for", ann.state().TokensAsked, 2)

	// A session outlives its token, and resumes with the next.
	proxy, brief := cluster.NewProxy(r, r.router), token("bob", 3*time.Second)
	bob := r.dial(request{Addrs: []string{proxy.Addr()}, Tokens: []string{brief, token("bob", time.Hour)}}).join(id)
	unrenewed := r.dial(request{Token: brief})
	cluster.Await(r, func() error {
		if _, err := unrenewed.try(cluster.Timeout, request{Op: "get", Name: id}); !errors.Is(err, client.ErrTokenExpired) {
			return fmt.Errorf("the brief token has not expired: %w", err)
		}
		return nil
	})
	proxy.Cut()
	bob.next("recovering")
	proxy.Heal()
	r.equal("the cause", bob.next("resumed").Cause, "reconnect")
	r.equal("tokens asked for", bob.state().TokensAsked, 2)
}
