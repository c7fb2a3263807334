package rooms_test

import (
	"bytes"
	"testing"

	"github.com/roomd-dev/roomd/internal/game/replica"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestEachReplicaEqualsItsViewAndGetsNoPrivateByte(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.game.next = entities(
		spawn("table", nil, field("pot", 1)),
		spawn("secret-hand", only("ann"), field("secret-card", "secret-ace")),
		spawn("hidden-deck", only(), field("top", "hidden-king")),
	)
	m.game.next.Blob = []byte("hidden-seed")
	bob := m.seat("bob")[0]
	check := func() {
		t.Helper()
		ann.sees("secret-hand", "table")
		bob.sees("table")
	}
	check()

	m.does(entities(set("table", field("pot", 2)), set("secret-hand", field("secret-card", "secret-two"))))
	check()
	ann.drop()
	m.does(entities(set("secret-hand", field("secret-extra", 3)), set("hidden-deck", field("top", "hidden-jack"))))
	ann.connect()
	check()
	m.run(interval)
	m.move(ann, bob)
	check()

	equal(t, "whether ann got her hand", bytes.Contains(ann.wire, []byte("secret")), true)
	equal(t, "whether bob got any of ann's hand", bytes.Contains(bob.wire, []byte("secret")), false)
	equal(t, "whether anyone got the deck or the blob", bytes.Contains(append(ann.wire, bob.wire...), []byte("hidden")), false)
}

func TestAValueSetAsItsEntityIsHiddenStaysPrivate(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.does(entities(spawn("card", nil, field("face", "blank"))))
	m.does(entities(set("card", field("face", "secret")), showTo("card", only("ann"))))
	ann.sees("card")
	bob.sees()
	equal(t, "whether bob got the face", bytes.Contains(bob.wire, []byte("secret")), false)
}

func TestLeavingTheViewDiffersFromBeingRemoved(t *testing.T) {
	m := newMatch(t)
	ann, bob := m.pair()
	m.does(entities(spawn("ghost", nil, field("x", 1))))
	m.does(entities(showTo("ghost", only("ann"))))
	m.does(entities(remove("ghost")))
	equal(t, "the number of changes that bob saw", len(bob.changes), 2)
	equal(t, "what bob saw last", bob.changes[1].Op, replica.Hidden)
	equal(t, "the number of changes that ann saw", len(ann.changes), 2)
	equal(t, "what ann saw last", ann.changes[1].Op, replica.Removed)
}

func TestAnUpdateHoldsOnlyTheFieldsThatChanged(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.does(entities(spawn("hero", nil, field("name", "Alexandria"), field("x", 1))))
	ann.wire = nil
	m.does(entities(set("hero", field("x", 2))))
	ann.sees("hero")
	equal(t, "whether the name was sent again", bytes.Contains(ann.wire, []byte("Alexandria")), false)
}

func TestATickThatChangesNothingInAViewSendsNothing(t *testing.T) {
	m := newMatch(t)
	_, bob := m.pair()
	bob.wire = nil
	m.does(entities(spawn("hand", only("ann"), field("x", 1))))
	m.run(2 * interval)
	equal(t, "the bytes sent to bob", len(bob.wire), 0)
}

func TestAMessageReachesItsAudienceEvenOneThatIsStillEntering(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	bob := m.join("bob")
	m.does(&roomdv1.Changes{Messages: []*roomdv1.OutgoingMessage{
		{Message: &roomdv1.Message{Name: "all"}},
		{Message: &roomdv1.Message{Name: "welcome"}, Audience: only("bob")},
		{Message: &roomdv1.Message{Name: "nobody"}, Audience: only()},
	}})
	ann.receives("message all", "joined bob")
	bob.receives("entered joined", "message all", "message welcome")
}

func TestPropertiesReachPlayersAtOnceAndListingsOnceStored(t *testing.T) {
	m := newMatch(t)
	ann := m.seat("ann")[0]
	m.does(&roomdv1.Changes{Properties: &roomdv1.Properties{Values: map[string]string{"map": "dunes"}}})
	ann.receives("properties map[map:dunes]")
	equal(t, "the reported map", m.report.GetRoster().GetProperties()["map"], "")
	m.run(interval)
	equal(t, "the reported map", m.report.GetRoster().GetProperties()["map"], "dunes")
}
