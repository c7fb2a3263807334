package docs_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/games/cards"
	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

func TestCardsKnowsTheCommandsOnItsPage(t *testing.T) {
	r := roomtest.New(t, cards.Game(), roomtest.Options{})
	players := map[room.Actor]*roomtest.Player{"ana": r.Join("ana"), "ben": r.Join("ben")}
	// The deal is random, so the rules may refuse a card that is well spelt.
	byTheRules := regexp.MustCompile(`you do not hold "\w\w"|does not follow`)
	for _, b := range blocksOf(t, "docs/games.md", "json") {
		for line := range strings.Lines(b.text) {
			var typed struct {
				Name string
				Body any
			}
			if err := json.Unmarshal([]byte(line), &typed); err != nil {
				t.Fatalf("%s: %v", b.where, err)
			}
			mover := players[cmp.Or(roomtest.Get[cards.Table](r.View(), "table").Turn, "ana")]
			if _, err := mover.Command(typed.Name, typed.Body); err != nil && !byTheRules.MatchString(err.Error()) {
				t.Errorf("%s: %s%v", b.where, line, err)
			}
		}
	}
}

// The page's first block is the call that makes a token.
func TestTheErrorIsShownAsItIsWritten(t *testing.T) {
	for _, b := range blocksOf(t, "docs/backends.md", "json")[1:] {
		frame := new(roomdv1.PlayResponse)
		if err := plainjson.Unmarshal([]byte(b.text), frame); err != nil || frame.GetError() == nil {
			t.Fatalf("%s is no error: %v", b.where, err)
		}
		if written, _ := plainjson.Marshal(frame); string(written) != strings.TrimSpace(b.text) {
			t.Errorf("%s is written as %s", b.where, written)
		}
	}
}
