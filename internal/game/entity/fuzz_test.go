package entity

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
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

var fuzzedJSON = []string{
	`{"N":"9007199254740993","Small":1.0,"Text":"é","Data":"AQI=","Pair":[1,-2],"ByKey":{"3":"x"},"Inner":{"List":[1,"2"]}}`,
	`[null,true,-0.5,1e300,18446744073709551615,"NaN",{"":[]}]`,
}

func addItems(f *testing.F) {
	for _, text := range fuzzedJSON {
		data, err := FromJSON([]byte(text))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("\xbf\x7f\x61a\xff\x9f\xc6\xc2\x41\x01\xf9\x7e\x00\xff\x80\x00\xff"))
	f.Add([]byte("\xc0\x30"))
	f.Add(append(bytes.Repeat([]byte{0x81}, limits.Nesting), 0))
}

func FuzzTheWalkerTakesAllThatTheLibraryDoes(f *testing.F) {
	addItems(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		root, rest, err := parse(data, limits.Nesting)
		if err == nil && !bytes.Equal(append(root.raw, rest...), data) {
			t.Fatalf("split into %x and %x", root.raw, rest)
		}
		if Wellformed(data) != nil {
			return
		}
		if err != nil || len(rest) > 0 {
			t.Fatalf("a well-formed item left %x: %v", rest, err)
		}
		if again, err := Marshal(cbor.RawMessage(data)); err != nil || !bytes.Equal(again, data) {
			t.Fatalf("a game that passed it on would send %x: %v", again, err)
		}
		const growth = 16 // "false", in quotes and with a colon, is one byte
		if text, err := ToJSON(data); err != nil || !json.Valid(text) || len(text) > growth*len(data) {
			t.Fatalf("as JSON it is %s: %v", text, err)
		}
	})
}

func FuzzJSONSettlesAfterOnePass(f *testing.F) {
	for _, text := range fuzzedJSON {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		data, err := FromJSON(text)
		if err != nil {
			return
		}
		var passes [3][]byte
		for i := range passes {
			if passes[i], err = ToJSON(data); err == nil {
				data, err = FromJSON(passes[i])
			}
			if err != nil {
				t.Fatalf("pass %d: %v", i, err)
			}
		}
		if !bytes.Equal(passes[1], passes[2]) {
			t.Fatalf("%s became %s", passes[1], passes[2])
		}
	})
}

func FuzzABodyDecodesToAValueThatRoundTrips(f *testing.F) {
	addItems(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second fuzzed
		if Unmarshal(data, &first) != nil {
			return
		}
		again, err := Marshal(first)
		if err == nil {
			err = Unmarshal(again, &second)
		}
		if err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v became %+v: %v", first, second, err)
		}
	})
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

func FuzzAViewIsWhatItsChangesSay(f *testing.F) {
	shown := func(handle uint32, id string) *roomdv1.ShownEntity {
		return &roomdv1.ShownEntity{Handle: handle, Id: id, Kind: "k", Fields: []*roomdv1.Field{{Name: "x", Value: []byte{1}}, {Name: "y", Value: []byte{2}}}}
	}
	for _, seed := range []*roomdv1.Update{
		{Changed: [][]byte{append(AppendChange(nil, 1, 3), 5, 0x81, 6)}, Hidden: []uint32{2}},
		{Shown: []*roomdv1.ShownEntity{shown(1, "b"), shown(3, "c")}, Removed: []uint32{2}},
		{Shown: []*roomdv1.ShownEntity{shown(2, "a")}, Full: true},
	} {
		data, _ := proto.Marshal(seed)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		update := new(roomdv1.Update)
		if proto.Unmarshal(data, update) != nil {
			return
		}
		var applied, expanded View
		told := map[string]*Seen{}
		for _, u := range []*roomdv1.Update{{Shown: []*roomdv1.ShownEntity{shown(1, "a"), shown(2, "b")}}, update} {
			changes, err := applied.Apply(u)
			if other := expanded.Expand(proto.CloneOf(u)); (err == nil) != (other == nil) {
				t.Fatalf("Apply gave %v, and Expand %v", err, other)
			} else if err != nil {
				return
			}
			for _, change := range changes {
				if told[change.ID] = change.Entity; change.Op == Hidden || change.Op == Removed {
					delete(told, change.ID)
				}
			}
		}
		if len(told) != applied.Len() || len(told) != expanded.Len() {
			t.Fatalf("the changes leave %d entities, Apply %d and Expand %d", len(told), applied.Len(), expanded.Len())
		}
		for seen := range applied.All() {
			if twin, ok := expanded.Get(seen.ID); !ok || told[seen.ID] == nil || !sameFields(seen, twin) || !sameFields(seen, told[seen.ID]) {
				t.Fatalf("the view has %v, the changes %v and Expand %v", seen, told[seen.ID], twin)
			}
		}
	})
}
