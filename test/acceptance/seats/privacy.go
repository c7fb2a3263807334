package seats

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// table is what a room's items should be, and who has had the right to see which text.
type table struct {
	actors   []room.Actor
	texts    map[string]string
	audience map[string][]room.Actor
	readers  map[string][]room.Actor // by text
}

// change makes one random change, and returns the command that does the same to the room.
func (m *table) change(random *rand.Rand, step int) (command probe.Command) {
	id := fmt.Sprint("item/", random.IntN(5))
	to, everyone := m.actors, random.IntN(4) == 0
	if !everyone {
		to = slices.DeleteFunc(slices.Clone(to), func(room.Actor) bool { return random.IntN(2) == 0 })
	}
	_, exists := m.texts[id]
	switch choice := random.IntN(6); {
	case exists && choice == 0:
		delete(m.texts, id)
		return probe.Remove{ID: id}
	case exists && choice < 3:
		m.audience[id], command = to, probe.Show{ID: id, Everyone: everyone, To: to}
	default:
		if !exists {
			m.audience[id] = to
		}
		m.texts[id] = fmt.Sprintf("<text of step %d>", step)
		command = probe.Put{ID: id, Text: m.texts[id], Private: !everyone, To: to}
	}
	m.readers[m.texts[id]] = append(m.readers[m.texts[id]], m.audience[id]...)
	return command
}

func (m *table) await(p *probe.Player) {
	want := maps.Clone(m.texts)
	maps.DeleteFunc(want, func(id, _ string) bool { return !slices.Contains(m.audience[id], room.Actor(p.Actor())) })
	want[probe.SecretID(p.Actor())] = probe.SecretText(p.Actor())
	p.AwaitView(fmt.Sprint("the items ", want), func(v *client.View) bool {
		got := map[string]string{}
		for entity := range v.All() {
			if entity.Kind == "item" {
				got[entity.ID] = probe.Get[probe.Item](v, entity.ID).Text
			}
		}
		return maps.Equal(got, want)
	})
}

func (suite) TestEachClientGetsItsViewAndNoPrivateByte(t *testing.T) {
	ctx := begin(t)
	id := newRoom(ctx, t, probe.Params{}, probe.TickRate(100))
	m := &table{
		actors: []room.Actor{"ann", "bob", "eve"}, texts: map[string]string{}, audience: map[string][]room.Actor{},
		readers: map[string][]room.Actor{probe.VaultText: nil, probe.SecretText("dealer"): nil},
	}
	dealer, taps := probe.Join(t, shared, id, "dealer"), make([]*cluster.Proxy, len(m.actors))
	players := make([]*probe.Player, len(m.actors))
	for i, actor := range m.actors {
		taps[i], m.readers[probe.SecretText(string(actor))] = cluster.NewProxy(t, router(i)), []room.Actor{actor}
		taps[i].Tap()
	}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 150 {
		switch i := random.IntN(4 * len(players)); {
		case i >= len(players):
		case players[i] == nil || random.IntN(3) == 0:
			c := probe.DialAs(t, shared, string(m.actors[i]), taps[i].Addr())
			players[i] = probe.Record(t, cluster.Must(c.Join(ctx, id, client.JoinOptions{Spectator: m.actors[i] == "eve"}))(t))
		default:
			taps[i].Cut()
			taps[i].Heal()
		}
		cluster.Check(t, dealer.Send(m.change(random, step)).Answer(ctx, nil))
		for _, p := range players {
			if p != nil && step%3 == 0 {
				m.await(p)
			}
		}
	}
	for i, actor := range m.actors {
		m.await(players[i])
		var received []string
		for text, readers := range m.readers {
			if taps[i].TargetSent(text) {
				received = append(received, text)
				if !slices.Contains(readers, actor) {
					t.Errorf("%s was sent %q, which only %v may see", actor, text, readers)
				}
			}
		}
		if len(received) < 20 {
			t.Errorf("the tap of %s holds too little to tell: %s", actor, strings.Join(received, " "))
		}
	}
}
