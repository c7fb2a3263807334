package sidecar

import "testing"

func TestAMalformedFrameIsTracedToItsRoom(t *testing.T) {
	for text, want := range map[string]malformed{
		`{"changes":{"tick":-1},"room_id":"a","grant":2}`: {room: "a", grant: 2},
		`{"roomId":"a","grant":2,"changes":{"x":NaN}}`:    {room: "a", grant: 2},
		`{"changes":{"x":NaN},"roomId":"a"}`:              {},
		`{"room":"a","changes":{}}`:                       {},
		`{"roomId":"a","redeem":{"ticket":1}}`:            {room: "a", harmless: true},
		`{"heartbeat":1}`:                                 {harmless: true},
		`{"heartbeat":{}}{"roomId":"a","changes":{}}`:     {},
		`[{"roomId":"a","changes":{}}]`:                   {},
	} {
		if got := *parseMalformed([]byte(text), nil); got != want {
			t.Errorf("%s: got room %q, grant %d, harmless %t", text, got.room, got.grant, got.harmless)
		}
	}
}
