package tracker

import (
	"reflect"
	"testing"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type fuzzed struct {
	N     int64
	Small uint8
	Text  string
	Data  []byte
	Pair  [2]int32
	ByKey map[int64]string
	Inner *struct{ List []uint64 }
}

func FuzzAStoredFieldIsRefusedOrKept(f *testing.F) {
	codec, err := NewCodec(reflect.TypeFor[fuzzed]())
	if err != nil {
		f.Fatal(err)
	}
	seed := codec.Track(&fuzzed{N: -1, Text: "a", Data: []byte{1}, ByKey: map[int64]string{1: "b"}})
	for _, field := range seed.Fields() {
		f.Add(field.GetName(), field.GetValue())
	}
	f.Fuzz(func(t *testing.T, name string, value []byte) {
		var first, second fuzzed
		if codec.Decode([]*roomdv1.Field{{Name: name, Value: value}}, &first) != nil {
			return
		}
		tracker := codec.Track(&first)
		if err := codec.Decode(tracker.Fields(), &second); err != nil || !reflect.DeepEqual(first, second) || tracker.Touched() {
			t.Fatalf("%+v became %+v: %v", first, second, err)
		}
	})
}
