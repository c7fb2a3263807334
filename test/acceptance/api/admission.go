package api

import (
	"context"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func newRoom(ctx context.Context, t *testing.T, options client.CreateOptions) client.Room {
	t.Helper()
	return cluster.Must(operator(t).Create(ctx, declare(t, shared), options))(t)
}

func (suite) TestAReservedSeatIsHeldForItsActor(t *testing.T) {
	ctx := begin(t)
	room := newRoom(ctx, t, client.CreateOptions{Reserved: []string{"guest", "guest"}})
	probe.Join(t, shared, room.ID, "ann")
	_, err := player(t, "bob").Join(ctx, room.ID, client.JoinOptions{})
	refused(t, err, client.ErrRoomFull)
	match := func(actor string) *client.Session {
		return cluster.Must(player(t, actor).JoinOrCreate(ctx, client.RoomFilter{Type: room.Type}, client.JoinOptions{}))(t)
	}
	if match("bob").RoomID() == room.ID {
		t.Error("join-or-create gave the reserved seat away")
	}
	guest := match("guest")
	equal(t, "the guest's room", guest.RoomID(), room.ID)

	cluster.Check(t, guest.Leave(ctx))
	probe.Join(t, shared, room.ID, "bob")
}

func (suite) TestASpectatorOnlyWatches(t *testing.T) {
	ctx := begin(t)
	room, watching := newRoom(ctx, t, client.CreateOptions{}), client.JoinOptions{Spectator: true}
	eve := probe.Record(t, cluster.Must(player(t, "eve").JoinOrCreate(ctx, client.RoomFilter{Type: room.Type}, watching))(t))
	ann := probe.Join(t, shared, room.ID, "ann")
	bob := probe.Join(t, shared, room.ID, "bob")
	equal(t, "seats", bob.Seats(), []client.Seat{{Actor: "eve", Spectator: true}, {Actor: "ann"}, {Actor: "bob"}})
	_, err := player(t, "late").Join(ctx, room.ID, watching)
	refused(t, err, client.ErrRoomFull, "spectators")
	_, err = player(t, "late").JoinOrCreate(ctx, client.RoomFilter{Type: room.Type}, watching)
	refused(t, err, client.ErrNotFound, "spectator")

	_, _ = eve.Input(probe.InputName, 1) // the ledger shows whether it counted
	command, err := eve.Command(probe.NameOf(probe.Count{}), probe.Count{N: 1})
	if err == nil {
		err = command.Answer(ctx, nil)
	}
	errorContains(t, err, "spectator")
	ann.Do(probe.Put{ID: "board", Text: "e4"})
	view := eve.AwaitView("ann's move", func(v *client.View) bool { return probe.Get[probe.Item](v, "board").Text == "e4" })
	equal(t, "eve's ledger", probe.Get[probe.Ledger](view, probe.LedgerID("eve")), probe.Ledger{})
	if _, seen := view.Get(probe.SecretID("ann")); seen {
		t.Error("a spectator sees a player's secret")
	}
}

func (suite) TestALockedRoomTakesOnlyTheSeatedAndTheReserved(t *testing.T) {
	ctx := begin(t)
	name := declare(t, shared, probe.Capacity(4, 1))
	id := cluster.Must(operator(t).Create(ctx, name, client.CreateOptions{Reserved: []string{"guest"}}))(t).ID
	first := probe.Join(t, shared, id, "ann")
	first.Do(probe.Lock{Locked: true})
	probe.AwaitRoom(t, operator(t), id, func(r client.Room) bool { return r.Locked })
	for _, spectator := range []bool{false, true} {
		_, err := player(t, "bob").Join(ctx, id, client.JoinOptions{Spectator: spectator})
		refused(t, err, client.ErrRoomLocked, id)
	}
	if cluster.Must(player(t, "bob").JoinOrCreate(ctx, client.RoomFilter{Type: name}, client.JoinOptions{}))(t).RoomID() == id {
		t.Error("join-or-create entered a locked room")
	}

	first.Close()
	probe.Join(t, shared, id, "guest")
	probe.Join(t, shared, id, "ann").Do(probe.Lock{})
	probe.Join(t, shared, id, "bob")
}

func (suite) TestTheGameAdmitsByClaimsAndPayload(t *testing.T) {
	ctx := begin(t)
	doorman := cluster.Spec{Binary: cluster.Must(cluster.Build("./test/acceptance/api/testdata/doorman"))(t)}
	c := cluster.New(t, cluster.Options{Routers: 1, Hosts: 1, Host: doorman})
	admin := probe.Dial(t, c.AdminToken, c.Addrs()...)
	id := cluster.Must(admin.Create(ctx, declare(t, c, probe.OfGame("doorman")), client.CreateOptions{}))(t).ID
	join := func(actor, club, password string) (*client.Session, error) {
		token := cluster.Must(admin.PlayerToken(ctx, actor, client.TokenOptions{Claims: map[string]any{"club": club, "rank": 1<<53 + 1}}))(t)
		return probe.Dial(t, token, c.Addrs()...).Join(ctx, id, client.JoinOptions{Payload: password})
	}
	_, err := join("bob", "golf", "rook")
	refused(t, err, client.ErrRefused, `no entry for bob with map[club:golf rank:9007199254740993] and "rook"`)
	_, err = join("eve", "chess", "pawn")
	refused(t, err, client.ErrRefused, `"pawn"`)
	equal(t, "seats", cluster.Must(join("ann", "chess", "rook"))(t).Seats(), []client.Seat{{Actor: "ann"}})
}

func (suite) TestRefusedParametersLeaveNoRoomAndFreeTheKey(t *testing.T) {
	ctx := begin(t)
	admin, name, key, params := operator(t), declare(t, shared), unique("key"), probe.Params{Refuse: "no such map"}
	_, err := admin.Create(ctx, name, client.CreateOptions{Key: key, Params: params})
	refused(t, err, client.ErrRefused, "no such map")
	_, err = player(t, "ann").JoinOrCreate(ctx, client.RoomFilter{Type: name, Params: params}, client.JoinOptions{})
	refused(t, err, client.ErrRefused, "no such map")
	equal(t, "open rooms", probe.List(t, admin, client.ListOptions{Type: name}), nil)
	cluster.Must(admin.Create(ctx, name, client.CreateOptions{Key: key}))(t)
}

func (suite) TestEveryoneGetsTheGamesResult(t *testing.T) {
	ctx := begin(t)
	admin, id := operator(t), newRoom(ctx, t, client.CreateOptions{}).ID
	ann := probe.Join(t, shared, id, "ann")
	eve := probe.Record(t, cluster.Must(player(t, "eve").Join(ctx, id, client.JoinOptions{Spectator: true}))(t))
	ann.Do(probe.Close{Result: "ann won"})
	var watched client.Room
	for room, err := range admin.Watch(ctx, id) {
		cluster.Check(t, err)
		watched = room
	}
	for who, ending := range map[string]*client.Ending{
		"a player":    probe.Await[client.Ended](ann).Ending,
		"a spectator": probe.Await[client.Ended](eve).Ending,
		"a watch":     watched.Ending,
		"a get":       cluster.Must(admin.Get(ctx, id))(t).Ending,
		"a close":     cluster.Must(admin.CloseRoom(ctx, id, "too late"))(t).Ending,
	} {
		var result string
		cluster.Check(t, ending.Result.Decode(&result))
		equal(t, "the ending for "+who, []any{ending.Reason, ending.Detail, result}, []any{client.CloseFinished, "", "ann won"})
	}
	has(t, roomd[object](ctx, t, "rooms", "get", id, "--addr", shared.Addrs()[0], "--token", shared.AdminToken),
		object{"closeReason": "finished", "result": "ann won"})
}

func (suite) TestTheClosingHookGivesTheResultOfARequestedClose(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, client.CreateOptions{}).ID
	ann := probe.Join(t, shared, id, "ann")
	ending := cluster.Must(operator(t).CloseRoom(ctx, id, "maintenance"))(t).Ending
	var outcome probe.Outcome
	cluster.Check(t, ending.Result.Decode(&outcome))
	equal(t, "the ending", []any{ending.Reason, ending.Detail, outcome.Why}, []any{client.CloseRequested, "maintenance", "requested"})
	equal(t, "the player's ending", probe.Await[client.Ended](ann).Ending, ending)
}

func (suite) TestASpectatorMustLeaveBeforePlaying(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, client.CreateOptions{}).ID
	watching := cluster.Must(player(t, "eve").Join(ctx, id, client.JoinOptions{Spectator: true}))(t)
	_, err := player(t, "eve").Join(ctx, id, client.JoinOptions{})
	errorContains(t, err, "spectator", "leave")
	cluster.Check(t, watching.Leave(ctx))
	probe.Join(t, shared, id, "eve").CheckLedger()
}
