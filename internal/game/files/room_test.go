package files

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"
)

const seedFile = `{"format":"roomd-room","version":1,"snapshot":{"roomId":"a","tick":"7",
"type":{"name":"t","game":"g","tickRate":1,"capacity":1,"snapshotInterval":"1s","grace":"1s","emptyTimeout":"60s",
"onGraceEnd":"GRACE_END_POLICY_RELEASE_SEAT","onDrain":"DRAIN_POLICY_TRANSFER","onLoss":"LOSS_POLICY_REPLACE"},
"state":{"entities":[{"id":"\ud83c\udfb2","kind":"k","fields":[{"name":"x","value":"AQ=="}]}]}}}`

func FuzzAFileThatIsReadRoundTripsAsASCII(f *testing.F) {
	wide := []byte{0xff, 0xfe}
	for _, b := range []byte(seedFile) {
		wide = append(wide, b, 0)
	}
	for _, seed := range [][]byte{[]byte(seedFile), wide} {
		if _, err := ReadRoom(bytes.NewReader(seed)); err != nil {
			f.Fatal(err)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := ReadRoom(bytes.NewReader(data))
		if err != nil {
			return
		}
		text, err := EncodeRoom(first)
		if err != nil || bytes.ContainsFunc(text, func(r rune) bool { return r > '~' }) {
			t.Fatalf("it is written as %s: %v", text, err)
		}
		if second, err := ReadRoom(bytes.NewReader(text)); err != nil || !proto.Equal(first, second) {
			t.Fatalf("%v became %v: %v", first, second, err)
		}
	})
}
