package sidecar

import (
	"testing"

	"github.com/roomd-dev/roomd/internal/codec/plainjson"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func FuzzParseMalformedAgreesWithTheDecoder(f *testing.F) {
	f.Add(`{"roomId":"a","grant":2,"changes":{"tick":1}}`)
	f.Add(`{"room_id":"a","grant":"2","redeem":{"ticket":"t"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		got, req := parseMalformed([]byte(text), nil), new(roomdv1.BindRequest)
		if plainjson.Unmarshal([]byte(text), req) != nil {
			return
		}
		holdsChanges := req.GetChanges() != nil || req.GetAccept() != nil
		if got.harmless && holdsChanges || got.room != "" && got.room != req.GetRoomId() || got.grant != 0 && got.grant != req.GetGrant() {
			t.Fatalf("%v is taken for room %q, grant %d, harmless %t", req, got.room, got.grant, got.harmless)
		}
	})
}
