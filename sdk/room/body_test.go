package room_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/roomd-dev/roomd/sdk/room"
)

func TestABodyIsMadeFromJSONText(t *testing.T) {
	body, err := room.NewBody(json.RawMessage(`{"rank": 7, "big": 9007199254740993}`))
	var card struct{ Rank, Big int64 }
	equal(t, "the error", errors.Join(err, body.Decode(&card)), nil)
	equal(t, "the rank", card.Rank, 7)
	equal(t, "an integer that a float cannot hold", card.Big, 1<<53+1)
	if body, err := room.NewBody(json.RawMessage(`{"rank":`)); err == nil {
		t.Errorf("broken JSON became % x", body)
	}
}

func TestABodyIsReadAsJSONText(t *testing.T) {
	for want, value := range map[string]any{
		`null`:               nil,
		`{"rank":7}`:         map[string]int{"rank": 7},
		`"9007199254740992"`: int64(1 << 53),
		`"AQI="`:             []byte{1, 2},
	} {
		body, err := room.NewBody(value)
		var text json.RawMessage
		equal(t, "decoding", errors.Join(err, body.Decode(&text)), nil)
		equal(t, "the decoded text", string(text), want)
		text, err = json.Marshal([]room.Body{body})
		equal(t, "marshalling", err, nil)
		equal(t, "the marshalled text", string(text), "["+want+"]")
	}
	if text, err := json.Marshal(room.Body{0x82, 1}); err == nil {
		t.Errorf("half an array became %s", text)
	}
}
