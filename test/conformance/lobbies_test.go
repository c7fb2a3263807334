package conformance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

var lobbies = []scenario{
	{"invite-code", inviteCode},
	{"room-by-key", roomByKey},
	{"hidden-roster", hiddenRoster},
	{"live-list", liveList},
}

func inviteCode(r *rig) {
	r.declare()
	withCode := request{Filter: &filter{Type: r.roomType}, Options: options{Code: true}}
	ann := r.player("ann").joinBy(withCode)
	made := ann.state()
	r.equal("the room has a code", made.Code != "", true)
	typed := strings.ToLower(made.Code[:2] + " -" + made.Code[2:])
	joined := r.player("bob").joinBy(request{Code: typed}).state()
	r.equal("the friend's room and code", []string{joined.RoomID, joined.Code}, []string{made.RoomID, made.Code})
	r.equal("the room's code", ask[room](ann, request{Op: "get", Name: made.RoomID}).Code, made.Code)
	r.equal("a second call makes another room", ann.joinBy(withCode).state().RoomID != made.RoomID, true)

	held := ann.create(options{Code: true, Reserved: []string{"bob"}, ReservedForMs: 3_600_000, ReservedOnly: true})
	r.player("cat").refused(request{Op: "join", Code: held.Code}, "room_locked", "reserved")
	r.equal("the reserved player's room", r.player("bob").joinBy(request{Code: held.Code}).state().RoomID, held.ID)
}

func roomByKey(r *rig) {
	r.declare()
	enter := func(actor, key string) string {
		return r.player(actor).joinBy(request{Filter: &filter{Type: r.roomType, Key: key}}).state().RoomID
	}
	id := enter("ann", "red")
	r.equal("the rooms of the same key and of another", []bool{enter("bob", "red") == id, enter("cat", "blue") == id}, []bool{true, false})

	backend := r.dial(request{Token: cluster.Must(r.Token(auth.Claims{Scope: auth.Backend, Subject: "b"}))(r)})
	keyed := request{Op: "get_or_create", Name: r.roomType, Options: options{Key: r.roomType}}
	first, second := ask[room](backend, keyed), ask[room](backend, keyed)
	r.equal("two calls", []any{first.Existed, second.Existed, second.ID}, []any{false, true, first.ID})
	backend.refused(request{Op: "get_or_create", Name: r.roomType}, "invalid", "key")
}

func hiddenRoster(r *rig) {
	id := r.room(func(t *roomdv1.RoomType) { t.HideRoster = true })
	ann, bob := r.player("ann").join(id), r.player("bob").join(id)
	r.equal("the seats", bob.state().Seats, []seat{{Actor: "bob"}})
	cluster.Await(r, func() error {
		if got := ask[room](ann, request{Op: "get", Name: id}); got.Players != 2 || len(got.Seats) > 0 {
			return fmt.Errorf("the room is %+v, want 2 players and no seats", got)
		}
		return nil
	})
}

// lists waits for a list of just these rooms.
func (p *player) lists(ids ...string) {
	p.Helper()
	p.next("rooms", func(e event) bool {
		return slices.EqualFunc(e.Rooms, ids, func(listed room, id string) bool { return listed.ID == id })
	})
}

func liveList(r *rig) {
	r.declare()
	ann, eu := r.player("ann"), properties{"region": "e&u"}
	ann.must(request{Op: "watch_rooms", Options: options{Limit: 1001}}, nil)
	r.equal("the refusal", ann.next("rooms_failed").Error.Code, "invalid")

	ann.must(request{Op: "watch_rooms", Options: options{Type: r.roomType, Properties: eu, Limit: 2}}, nil)
	ann.lists()
	ann.create(options{})
	var ids []string
	for range 3 {
		ids = append(ids, ann.create(options{Properties: eu}).ID)
	}
	ann.lists(ids[:2]...)
	r.player("bob").join(ids[1])
	ann.next("rooms", func(e event) bool { return len(e.Rooms) == 2 && e.Rooms[1].Players == 1 })
	cluster.Must(r.Rooms.CloseRoom(r.Context(), &roomdv1.CloseRoomRequest{Id: ids[0]}))(r)
	ann.lists(ids[1:]...)
}
