package binding

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/rooms/world"
	"github.com/roomd-dev/roomd/internal/rooms/world/worldtest"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// randomWorld has a dedicated server make random changes, and works out what each actor may see after each.
type randomWorld struct {
	*rig
	id     string
	server *authority
	game   *worldtest.Game
	copy   world.World // only to add the changes up
	states []*roomdv1.State
}

// stepID is an entity that everyone sees, whose field "n" is the place in states.
const stepID = "step"

func (w *randomWorld) step(filler string) {
	next := w.game.Turn()
	number := &roomdv1.EntityChange{Id: stepID, Fields: []*roomdv1.Field{
		{Name: "n", Value: value.AppendInt(nil, int64(len(w.states)))}, {Name: "filler", Value: value.AppendText(nil, filler)},
	}}
	if next.Entities = append(next.Entities, number); len(w.states) == 0 {
		number.Kind, next.State = "counter", &roomdv1.State{Schema: worldtest.Schema()}
		cluster.Check(w.t, w.copy.Replace(next.GetState()))
	}
	w.server.sendForRoom(w.id, changes(next))
	cluster.Check(w.t, w.copy.Apply(next.GetEntities(), next.GetViewers()))
	w.copy.Settle()
	state := &roomdv1.State{Schema: worldtest.Schema()}
	w.copy.Store(state)
	w.states = append(w.states, proto.CloneOf(state))
}

// sight is the least that an actor sees after a step, or else the most.
func (w *randomWorld) sight(actor string, step int, most bool) map[string]worldtest.Entity {
	return worldtest.Sight{Actor: actor, Spectator: actor == "eve", Had: func(string) bool { return most }}.Of(w.states[step])
}

func stepOf(v *client.View) int { return probe.Get[struct{ N int }](v, stepID).N }

// check goes through all that a player has seen, and reports whether it was ever skipped ahead.
func (w *randomWorld) check(p *probe.Player) (skipped bool) {
	last := len(w.states)
	for _, event := range p.History() {
		update, ok := event.(client.Updated)
		if !ok {
			if _, resumed := event.(client.Resumed); resumed {
				last = len(w.states)
			}
			continue
		}
		step := stepOf(update.View)
		skipped, last = skipped || step > last+1, step
		least, most := w.sight(p.Actor(), step, false), w.sight(p.Actor(), step, true)
		for e := range update.View.All() {
			var fields map[string]any
			cluster.Check(w.t, e.Decode(&fields))
			if delete(least, e.ID); !reflect.DeepEqual(worldtest.Entity{Kind: e.Kind, Fields: worldtest.Floats(fields)}, most[e.ID]) {
				w.t.Fatalf("after step %d, %s sees %s as %.300v, want %.300v", step, p.Actor(), e.ID, fields, most[e.ID])
			}
		}
		if len(least) > 0 {
			w.t.Fatalf("after step %d, %s lacks %v", step, p.Actor(), least)
		}
	}
	return skipped
}

var secrets = regexp.MustCompile(worldtest.Secret + `\d+\.`)

// checkTap returns how many secrets an actor was sent.
func (w *randomWorld) checkTap(actor string, tap *cluster.Proxy) (sent int) {
	allowed := map[string]bool{}
	for step, state := range w.states {
		for _, e := range state.GetEntities() {
			for _, field := range e.GetFields() {
				if secret := secrets.Find(field.GetValue()); secret != nil && !allowed[string(secret)] {
					allowed[string(secret)] = false
				}
			}
		}
		for _, e := range w.sight(actor, step, true) {
			if secret, ok := e.Fields["plan"].(string); ok {
				allowed[secret] = true
			}
		}
	}
	for secret, may := range allowed {
		if !tap.TargetSent(secret) {
			continue
		}
		if sent++; !may {
			w.t.Errorf("%s was sent %q", actor, secret)
		}
	}
	return sent
}

func (suite) TestInterestKeepsSecretsThroughJoinsResumesAndSkips(t *testing.T) {
	r := start(t, probe.DurabilitySeen)
	w := &randomWorld{rig: r, server: r.serve("a", script{}), id: r.create(), game: worldtest.NewGame(1)}
	r.awaitRoom(w.id, roomdv1.Phase_PHASE_RUNNING, "")
	w.step("")
	taps, players := map[string]*cluster.Proxy{}, []*probe.Player{}
	catchUp := func() {
		for _, p := range players {
			p.AwaitView(fmt.Sprint("step ", len(w.states)-1), func(v *client.View) bool { return stepOf(v) == len(w.states)-1 })
		}
	}
	for step := range 200 {
		actor := worldtest.Actors[step/10%len(worldtest.Actors)]
		switch w.step(""); {
		case step%10 != 0:
		case taps[actor] == nil:
			taps[actor] = cluster.NewProxy(t, r.Routers[0].GRPC)
			taps[actor].Tap()
			c := probe.DialAs(t, r.Cluster, actor, taps[actor].Addr())
			players = append(players, probe.Record(t, cluster.Must(c.Join(t.Context(), w.id, client.JoinOptions{Spectator: actor == "eve"}))(t)))
		default:
			catchUp()
			taps[actor].Cut()
			taps[actor].Heal()
		}
	}
	catchUp()

	// A large update takes ann over two seconds, and those that wait behind it are merged.
	taps["ann"].Slow(2_000_000)
	filler := make([]byte, 300_000)
	_, _ = rand.Read(filler)
	w.step(fmt.Sprintf("%x", filler))
	for range 50 {
		w.step("")
	}
	catchUp()

	sent := 0
	for _, p := range players {
		if skipped := w.check(p); p.Actor() == "ann" && !skipped {
			t.Error("ann was never skipped ahead")
		}
		sent += w.checkTap(p.Actor(), taps[p.Actor()])
	}
	if sent < 10 {
		t.Errorf("the taps hold only %d secrets, too few to tell", sent)
	}
	stored, want := r.snapshot(w.id).GetState(), w.states[len(w.states)-1]
	if !slices.EqualFunc(stored.GetEntities(), want.GetEntities(), equalMessages) || !slices.EqualFunc(stored.GetViewers(), want.GetViewers(), equalMessages) {
		t.Errorf("the log holds %v, want %v", stored, want)
	}
}

func equalMessages[M proto.Message](a, b M) bool { return proto.Equal(a, b) }

func (suite) TestRulesOnSightThatCannotBeFollowedAreRefused(t *testing.T) {
	r := start(t)
	server := r.serve("a", script{})
	id, _ := r.play()
	server.sendForRoom(id, changes(&roomdv1.Changes{State: &roomdv1.State{Schema: &roomdv1.Schema{
		Version: 1, Kinds: []*roomdv1.Kind{{Name: "hand", Private: []string{"cards"}}},
	}}}))
	contains(t, next(t, &server.received, (*response).GetRevoked).GetDetail(), `kind "hand": it has private fields, and no field is its owner`)
}

func (suite) TestAClientIsSentOnlyThePartOfAValueThatChanged(t *testing.T) {
	r := start(t)
	server, id := r.serve("a", script{}), r.create()
	tap := cluster.NewProxy(t, r.Routers[0].GRPC)
	tap.Tap()
	ann := probe.Record(t, cluster.Must(probe.DialAs(t, r.Cluster, "ann", tap.Addr()).Join(t.Context(), id, client.JoinOptions{}))(t))
	for i, kind := range []string{"note", ""} {
		text := fmt.Sprint("the page of this long note is ", i)
		server.sendForRoom(id, changes(&roomdv1.Changes{Entities: []*roomdv1.EntityChange{{Id: "note", Kind: kind, Fields: textFields("text", text)}}}))
		ann.AwaitView(text, func(v *client.View) bool { return probe.Get[struct{ Text string }](v, "note").Text == text })
		equal(t, "whether she was sent all of "+text, tap.TargetSent(text), kind != "")
	}
}

// textFields takes names and values in turn.
func textFields(pairs ...string) (fields []*roomdv1.Field) {
	for pair := range slices.Chunk(pairs, 2) {
		fields = append(fields, &roomdv1.Field{Name: pair[0], Value: value.AppendText(nil, pair[1])})
	}
	return fields
}

func (suite) TestAStateThatLeavesOutAKindKeepsItsSecrets(t *testing.T) {
	secretive := func(name string) *roomdv1.Kind {
		return &roomdv1.Kind{Name: name, Owner: "owner", Private: []string{"card"}}
	}
	r := start(t)
	server := r.newServer("a", script{})
	server.hello.Games[0].Schema.Kinds = []*roomdv1.Kind{secretive("attached")}
	server.register()
	id, ann := r.play()
	for i, c := range []struct {
		schema *roomdv1.Schema
		public string
	}{
		{&roomdv1.Schema{Version: 1, Kinds: []*roomdv1.Kind{secretive("stated")}}, ""},
		{&roomdv1.Schema{Version: 1}, ""},
		{nil, ""},
		{&roomdv1.Schema{Version: 1, Kinds: []*roomdv1.Kind{{Name: "stated"}}}, "stated"},
	} {
		state, round := &roomdv1.State{Schema: c.schema}, fmt.Sprint("round ", i)
		for _, kind := range []string{"attached", "stated"} {
			state.Entities = append(state.Entities, &roomdv1.Entity{Id: kind, Kind: kind, Fields: textFields("owner", "bob", "card", "ace", "round", round)})
		}
		server.sendForRoom(id, changes(&roomdv1.Changes{State: state}))
		type hand struct{ Card, Round string }
		ann.AwaitView(round, func(v *client.View) bool { return probe.Get[hand](v, "stated").Round == round })
		for _, kind := range []string{"attached", "stated"} {
			if sees := probe.Get[hand](ann.View(), kind).Card != ""; sees != (kind == c.public) {
				t.Errorf("in %s, whether ann sees bob's card of kind %q is %v", round, kind, sees)
			}
		}
	}
}
