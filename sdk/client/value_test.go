package client

import (
	"bytes"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

func TestAValueIsSentOnAsWhatItEncodes(t *testing.T) {
	body := func(v any) Value {
		t.Helper()
		data, err := encode("the body", v, limits.Body)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	card := map[string]int{"rank": 7}
	wrapped := body(map[string]any{"card": card})
	var kept struct{ Card Value }
	if err := wrapped.Decode(&kept); err != nil {
		t.Fatal(err)
	}
	for name, pair := range map[string][2]Value{
		"kept for later": {kept.Card, body(card)},
		"alone":          {body(body(card)), body(card)},
		"inside another": {body(map[string]any{"card": body(card)}), wrapped},
		"empty":          {body(Value(nil)), nil},
	} {
		if !bytes.Equal(pair[0], pair[1]) {
			t.Errorf("%s, it is % x: want % x", name, pair[0], pair[1])
		}
	}
}
