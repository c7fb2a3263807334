package tracker_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/game/entity"
	"github.com/roomd-dev/roomd/internal/game/replica"
	"github.com/roomd-dev/roomd/internal/game/tracker"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type point struct {
	Tiny int8
	X    float64 `json:"x"`
	Name string  `cbor:"name" json:"other"`
}

type Base struct{ Level uint16 }

type bag struct {
	Items []int32
	At    *point
}

type rich struct {
	Base
	On     bool
	Big    int64
	Huge   uint64
	F      float32
	Text   string
	Point  point
	Pair   [2]point
	Hash   [3]byte
	Data   []byte
	Points []point
	Grid   [][]int16
	Bags   [2]bag
	Maybe  *int
	ByName map[string]bag
	ByID   map[int32]map[uint8]float64
	None   struct{}
}

// generator makes values from few enough choices that they often repeat.
type generator struct {
	*rand.Rand
	validText bool
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(pick(g, 0, -1, 24, math.MinInt64, g.Int64()))
	case v.CanUint():
		v.SetUint(pick(g, 0, 1, math.MaxUint64, g.Uint64()))
	case v.CanFloat():
		v.SetFloat(pick(g, 0, 3, 1e20, 1e-9, math.NaN(), math.Inf(-1), g.NormFloat64()))
	case kind == reflect.Bool:
		v.SetBool(g.IntN(2) == 0)
	case kind == reflect.String && g.validText:
		v.SetString(pick(g, "", "7", "NaN", "é\"<\n"))
	case kind == reflect.String:
		v.SetString(string([]byte(pick(g, "", "ab", "\xff\xfe"))))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			g.fill(v.Field(i))
		}
	case kind != reflect.Array && g.IntN(4) == 0:
		v.SetZero()
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		g.fill(v.Elem())
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range g.IntN(3) {
			v.SetMapIndex(g.make(v.Type().Key()), g.make(v.Type().Elem()))
		}
	default:
		if n := g.IntN(3); kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		for i := range v.Len() {
			g.fill(v.Index(i))
		}
	}
}

func (g generator) make(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	g.fill(v)
	return v
}

// mutate sets some part of v anew, in place where it can.
func (g generator) mutate(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct && v.NumField() > 0:
		g.mutate(v.Field(g.IntN(v.NumField())))
	case g.IntN(5) == 0:
		g.fill(v)
	case (kind == reflect.Slice || kind == reflect.Array) && v.Len() > 0:
		g.mutate(v.Index(g.IntN(v.Len())))
	case kind == reflect.Pointer && !v.IsNil():
		g.mutate(v.Elem())
	case kind == reflect.Map && !v.IsNil():
		key, elem := g.make(v.Type().Key()), reflect.New(v.Type().Elem()).Elem()
		if old := v.MapIndex(key); old.IsValid() {
			elem.Set(old)
		}
		g.mutate(elem)
		v.SetMapIndex(key, pick(g, elem, elem, reflect.Value{}))
	default:
		g.fill(v)
	}
}

func codecOf[T any]() *tracker.Codec { return must(tracker.NewCodec(reflect.TypeFor[T]())) }

func describe(fields []*roomdv1.Field) (lines []string) {
	for _, field := range fields {
		lines = append(lines, fmt.Sprintf("%s=%x", field.GetName(), field.GetValue()))
	}
	return lines
}

func fieldsOf[T any](value *T) []*roomdv1.Field {
	tracker := codecOf[T]().Track(value)
	return tracker.Fields()
}

func sizeOf(fields []*roomdv1.Field) (size int) {
	for _, field := range fields {
		size += len(field.GetValue())
	}
	return size
}

func TestRestoreUndoesAnyChange(t *testing.T) {
	undone := 0
	for seed := range uint64(50) {
		g, value := generator{Rand: rand.New(rand.NewPCG(seed, 1))}, new(rich)
		g.fill(reflect.ValueOf(value).Elem())
		tracker := codecOf[rich]().Track(value)
		for step := range 100 {
			want := describe(tracker.Fields())
			for range 1 + g.IntN(8) {
				g.mutate(reflect.ValueOf(value).Elem())
			}
			changed, _ := tracker.Changed()
			if g.IntN(2) == 0 {
				tracker.Save(changed)
				continue
			}
			tracker.Restore()
			if got := describe(fieldsOf(value)); !slices.Equal(got, want) || tracker.Touched() {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, got, want)
			}
			undone += len(changed)
		}
	}
	if undone < 3000 {
		t.Errorf("only %d changes were undone", undone)
	}
}

func TestRestoreKeepsInnerPointersValid(t *testing.T) {
	value := &rich{Points: []point{{Tiny: 1}, {Tiny: 2}}, ByName: map[string]bag{"a": {At: &point{Tiny: 3}}}}
	second, names, at := &value.Points[1], value.ByName, value.ByName["a"].At
	tracker := codecOf[rich]().Track(value)
	at.Tiny, value.Points = 9, slices.Delete(value.Points, 0, 1)
	delete(names, "a")
	value.ByName = nil
	tracker.Restore()
	if names["b"] = (bag{}); second != &value.Points[1] || second.Tiny != 2 || len(value.ByName) != 2 || value.ByName["a"].At != at || at.Tiny != 3 {
		t.Errorf("got %+v", value)
	}
}

func TestNilIsEmptyToClientsAndNilAgainToTheGame(t *testing.T) {
	type hand struct {
		Cards, None []int32
		Marks       map[string][]int32
		Bags        []*bag
		Data        []byte
		Names       map[string]bool
	}
	sent, stored := hand{None: []int32{}, Marks: map[string][]int32{"a": nil}, Bags: []*bag{nil, {}}}, hand{}
	var texts []string
	for _, field := range fieldsOf(&sent) {
		texts = append(texts, string(must(value.ToJSON(field.GetValue()))))
	}
	if want := []string{`[]`, `[]`, `{"a":[]}`, `[null,{"At":null,"Items":[]}]`, `""`, `{}`}; !slices.Equal(texts, want) {
		t.Errorf("clients get %q, want %q", texts, want)
	}
	if err := codecOf[hand]().Decode(fieldsOf(&sent), &stored); err != nil || !reflect.DeepEqual(stored, sent) {
		t.Errorf("%#v came back as %#v, %v", sent, stored, err)
	}
	if got := string(must(value.ToJSON(must(value.Marshal(map[string]any{"a": []int(nil), "b": map[int]int(nil)}))))); got != `{"a":[],"b":{}}` {
		t.Errorf("a body is %s", got)
	}
}

func TestTheTrackerReportsExactlyTheFieldsWhoseEncodingChanged(t *testing.T) {
	codec, changes := codecOf[rich](), 0
	for seed := range uint64(50) {
		g, value := generator{Rand: rand.New(rand.NewPCG(seed, 0))}, new(rich)
		g.fill(reflect.ValueOf(value).Elem())
		tracker := codec.Track(value)
		before := tracker.Fields()
		for step := range 200 {
			for range g.IntN(3) {
				g.mutate(reflect.ValueOf(value).Elem())
			}
			after := fieldsOf(value)
			old := describe(before)
			want := slices.DeleteFunc(describe(after), func(line string) bool { return slices.Contains(old, line) })
			var changed []*roomdv1.Field
			growth := 0
			if tracker.Touched() {
				changed, growth = tracker.Changed()
				tracker.Save(changed)
			}
			if got := describe(changed); !slices.Equal(got, want) || growth != sizeOf(after)-sizeOf(before) || tracker.Touched() {
				t.Fatalf("seed %d, step %d: got %v and %d more bytes, want %v", seed, step, got, growth, want)
			}
			before, changes = after, changes+len(want)
		}
	}
	if changes < 3000 {
		t.Errorf("only %d fields changed", changes)
	}
}

func TestFieldsDecodeToTheValueThatTheyCameFrom(t *testing.T) {
	codec, g := codecOf[rich](), generator{Rand: rand.New(rand.NewPCG(3, 3))}
	for range 500 {
		var sent, stored, seen rich
		g.fill(reflect.ValueOf(&sent).Elem())
		fields := fieldsOf(&sent)
		if err := codec.Decode(fields, &stored); err != nil {
			t.Fatal(err)
		}
		if err := (&replica.Entity{Fields: fields}).Decode(&seen); err != nil {
			t.Fatal(err)
		}
		// Encodings are compared because NaN is not equal to itself.
		want := must(value.Marshal(sent))
		if !slices.Equal(describe(fieldsOf(&stored)), describe(fields)) || !bytes.Equal(must(value.Marshal(seen)), want) {
			t.Fatalf("%+v came back as %+v and %+v", sent, stored, seen)
		}
	}
}

func TestValuesSurviveJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var sent, got rich
		generator{Rand: random, validText: true}.fill(reflect.ValueOf(&sent).Elem())
		data := must(value.Marshal(sent))
		text := must(value.ToJSON(data))
		if err := value.Unmarshal(must(value.FromJSON(text)), &got); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if again := must(value.Marshal(got)); !bytes.Equal(again, data) {
			t.Fatalf("%s came back as %s", text, must(value.ToJSON(again)))
		}
	}
}

func TestEveryWellformedItemHasJSON(t *testing.T) {
	random, wellformed := rand.New(rand.NewPCG(2, 2)), 0
	for range 5000 {
		var made rich
		generator{Rand: random}.fill(reflect.ValueOf(&made).Elem())
		data := must(value.Marshal(made))
		data[random.IntN(len(data))] = byte(random.Uint32())
		text, err := value.ToJSON(data)
		decoded := value.Unmarshal(data, &made) == nil
		if value.Wellformed(data) != nil {
			if err == nil || decoded {
				t.Fatalf("%x is malformed, and was accepted", data)
			}
			continue
		}
		if wellformed++; err != nil || !json.Valid(text) {
			t.Fatalf("%x gave %s and error %v", data, text, err)
		}
	}
	if wellformed < 1000 {
		t.Errorf("only %d items were well-formed", wellformed)
	}
}

func TestAnUnchangedEntityCostsNoAllocation(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(4, 4))}
	for range 20 {
		value := new(rich)
		g.fill(reflect.ValueOf(value).Elem())
		tracker := codecOf[rich]().Track(value)
		if n := testing.AllocsPerRun(10, func() { tracker.Touched() }); n != 0 {
			t.Fatalf("%v allocations for %+v", n, value)
		}
	}
}

func wide(fields int) reflect.Type {
	var list []reflect.StructField
	for i := range fields {
		list = append(list, reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeFor[int]()})
	}
	return reflect.StructOf(list)
}

func TestTheLastOf64FieldsIsTracked(t *testing.T) {
	value := reflect.New(wide(64))
	tracker := must(tracker.NewCodec(wide(64))).Track(value.Interface())
	value.Elem().Field(63).SetInt(1)
	all := tracker.Fields()
	changed, _ := tracker.Changed()
	if got := describe(changed); len(all) != 64 || !slices.Equal(got, []string{"F63=01"}) {
		t.Errorf("got %d fields, then %v", len(all), got)
	}
}

type tree struct{ Kids []tree }

func TestTypesThatWouldNotRoundTripAreRefusedByField(t *testing.T) {
	for want, value := range map[string]any{
		"not a struct":          0,
		".hp: an unexported":    struct{ hp int }{hp: 1},
		".In.hp: an unexported": struct{ In []struct{ hp int } }{},
		`.A: a field tagged "-"`: struct {
			A int `json:"-"`
		}{},
		`.A: the tag option "omitempty"`: struct {
			A int `json:"a,omitempty"`
		}{},
		".At: a time.Time":      struct{ At *time.Time }{},
		".N.neg: an unexported": struct{ N big.Int }{},
		"has its own encoding":  struct{ time.Time }{},
		".V: an interface":      struct{ V map[string]any }{},
		".C: a chan":            struct{ C chan int }{},
		".F: a func":            struct{ F func() }{},
		".M: a map's keys":      struct{ M map[float64]int }{},
		".P: *[]int has two":    struct{ P *[]int }{},
		".Base: an embedded":    struct{ *Base }{},
		"tree.Kids: tracker_test.tree contains itself": tree{},
		`.Level: another field is also named "Level"`: struct {
			Base
			Level int
		}{},
		"has 65 fields": reflect.Zero(wide(65)).Interface(),
	} {
		_, err := tracker.NewCodec(reflect.TypeOf(value))
		refused(t, err, want)
	}
}

func TestDecodeNeverDropsStoredData(t *testing.T) {
	for want, stored := range map[string]map[string]any{
		`"Gone" is not in`:       {"Gone": 1},
		`"on" is not in`:         {"on": true},
		"unknown field":          {"Point": map[string]int{"z": 1}},
		"overflows":              {"Level": 70_000},
		"cannot unmarshal":       {"Text": 1},
		"than [3]uint8 holds":    {"Hash": []byte{1, 2, 3, 4}},
		"more elements than [2]": {"Pair": make([]point, 3)},
	} {
		for name, content := range stored {
			fields := []*roomdv1.Field{{Name: name, Value: must(value.Marshal(content))}}
			refused(t, codecOf[rich]().Decode(fields, new(rich)), want)
		}
	}
}

func build[T any](version uint32) *roomdv1.Game {
	schema := &roomdv1.Schema{Version: version, Kinds: []*roomdv1.Kind{codecOf[T]().Kind("unit")}}
	return &roomdv1.Game{Name: "war", Schema: schema, OldestVersion: 2, NewestVersion: 4}
}

func TestCompatible(t *testing.T) {
	type unit struct{ Path []struct{ X int32 } }
	type grown struct {
		HP   int
		Path []struct{ Y, X int32 }
	}
	type retyped struct{ Path []struct{ X int64 } }
	type renamed struct{ Path []struct{ Y int32 } }
	stored := build[unit](3).GetSchema()
	for _, game := range []*roomdv1.Game{build[unit](3), build[grown](3), build[retyped](2), build[renamed](4)} {
		if err := entity.Compatible(stored, game); err != nil {
			t.Error(err)
		}
	}
	ruled := &roomdv1.Schema{Version: 3, Kinds: []*roomdv1.Kind{{Name: "ship", Position: []string{"x", "y"}}}}
	if err := entity.Compatible(ruled, &roomdv1.Game{Schema: &roomdv1.Schema{Version: 3}}); err != nil {
		t.Errorf("a server that lists its kinds only in its state cannot take that back: %v", err)
	}
	if err := entity.Compatible(nil, build[unit](3)); err != nil {
		t.Error(err)
	}
	refused(t, entity.Compatible(stored, build[retyped](3)), `field "Path[].X" of kind "unit" from int32 to int64`)
	refused(t, entity.Compatible(stored, build[renamed](3)), `drops field "Path[].X"`)
	refused(t, entity.Compatible(stored, &roomdv1.Game{Schema: &roomdv1.Schema{Version: 3}}), `drops kind "unit"`)
	refused(t, entity.Compatible(build[unit](1).GetSchema(), build[unit](3)), "reads versions 2 to 4")
	refused(t, entity.Compatible(build[unit](5).GetSchema(), build[unit](3)), "has version 5")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
