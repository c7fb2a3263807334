package value_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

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

func TestNothingEncodesAsNothing(t *testing.T) {
	n := 7
	if data := must(value.Marshal(nil)); len(data) != 0 || value.Unmarshal(data, &n) != nil || n != 7 {
		t.Errorf("nil encoded as %x, and decoding that left %d", data, n)
	}
	for _, text := range []string{"", " \n", "null"} {
		if data := must(value.FromJSON([]byte(text))); len(data) != 0 {
			t.Errorf("%q encoded as %x", text, data)
		}
	}
}

func TestCutTextAndLongListsDecode(t *testing.T) {
	type sample struct {
		Name string
		List []bool
	}
	sent, got := sample{"Zo\xc3", make([]bool, 200_000)}, sample{}
	if err := value.Unmarshal(must(value.Marshal(sent)), &got); err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("got name %q, %d elements and error %v", got.Name, len(got.List), err)
	}
}

func TestWellformedWantsExactlyOneItemWithinTheNestingLimit(t *testing.T) {
	deepest := strings.Repeat("81", limits.Nesting) + "00"
	for text, ok := range map[string]bool{"01": true, deepest: true, "81" + deepest: false, "": false, "0101": false, "8201": false} {
		if err := value.Wellformed(must(hex.DecodeString(text))); (err == nil) != ok {
			t.Errorf("%q: got error %v", text, err)
		}
	}
}

func TestCheckFromClient(t *testing.T) {
	deepest := strings.Repeat("81", limits.ClientNesting) + "00"
	for _, text := range []string{"", "01", deepest} {
		if err := value.CheckFromClient("it", must(hex.DecodeString(text)), 40); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		"81" + deepest: "nested level 32", "0101": "it is not one CBOR item", "c030": "tag 0", "5827" + strings.Repeat("00", 39): "it is 41 bytes",
	} {
		refused(t, value.CheckFromClient("it", must(hex.DecodeString(text)), 40), want)
	}
}

func TestUnmarshalTakesJSONsStandIns(t *testing.T) {
	type sample struct {
		Small int32 `json:"s"`
		Big   *uint64
		List  []int64
		ByID  map[int8]float64
		Data  []byte
		Text  string
	}
	var got sample
	text := `{"S":1.0,"big":"18446744073709551615","list":[2e3,"-5"],"byid":{"-1":"Infinity"},"data":"AQI=","text":"12","extra":1.0}`
	err := value.Unmarshal(must(value.FromJSON([]byte(text))), &got)
	want := sample{1, new(uint64(math.MaxUint64)), []int64{2000, -5}, map[int8]float64{-1: math.Inf(1)}, []byte{1, 2}, "12"}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and error %v, want %+v", got, err, want)
	}
	for _, text := range []string{`{"s":1.5}`, `{"s":"1"}`, `{"s":3e9}`, `{"big":-1.0}`, `{"big":1e17}`, `{"big":"x"}`, `{"text":1}`} {
		if err := value.Unmarshal(must(value.FromJSON([]byte(text))), new(sample)); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestUnmarshalLeavesAPartThatIsKeptEncodedAsItIs(t *testing.T) {
	var got struct {
		ID   int64
		Rest cbor.RawMessage
	}
	err := value.Unmarshal(must(value.FromJSON([]byte(`{"id":"7","rest":"pass"}`))), &got)
	if err != nil || got.ID != 7 || !bytes.Equal(got.Rest, must(value.Marshal("pass"))) {
		t.Errorf("got %d, %x and error %v", got.ID, got.Rest, err)
	}
}

func TestToJSON(t *testing.T) {
	for text, want := range map[string]string{
		"":                     `null`,
		"1b001fffffffffffff":   `9007199254740991`,
		"1b0020000000000000":   `"9007199254740992"`,
		"3b001ffffffffffffe":   `-9007199254740991`,
		"3bffffffffffffffff":   `"-18446744073709551616"`,
		"83f97e00f9fc00f93e00": `["NaN","-Infinity",1.5]`,
		"a201f5616142fffe":     `{"1":true,"a":"//4="}`,
		"bf61619f01ffff":       `{"a":[1]}`,
		"7f61616162ff":         `"ab"`,
		"c101":                 `1`,
	} {
		if got, err := value.ToJSON(must(hex.DecodeString(text))); err != nil || string(got) != want {
			t.Errorf("%s: got %s and error %v, want %s", text, got, err, want)
		}
	}
}

func TestFromJSONRefuses(t *testing.T) {
	for text, want := range map[string]string{
		`{"n":`:                  "not valid JSON",
		`1 2`:                    "after the value",
		`[18446744073709551616]`: "does not fit",
		`1e999`:                  "does not fit",
		strings.Repeat("[", limits.Nesting+1) + strings.Repeat("]", limits.Nesting+1): "nested",
	} {
		_, err := value.FromJSON([]byte(text))
		refused(t, err, want)
	}
}

func TestADecodingErrorNamesTheFieldInJSONsWords(t *testing.T) {
	type step struct {
		DX int8 `json:"dx"`
	}
	type sample struct {
		Path  []step
		Speed float64
		Small float32
		On    *bool
		ByID  map[uint8]string
		Data  []byte
	}
	for text, want := range map[string]string{
		`{"path":[{"dx":1.0},{"dx":1.5}]}`: `field "path[1].dx" must be a whole number from -128 to 127, not 1.5`,
		`{"path":{}}`:                      `field "path" must be an array, not an object`,
		`{"speed":"NaN"}`:                  `field "speed" must be a finite number, not "NaN"`,
		`{"speed":"-inf"}`:                 `field "speed" must be a finite number, not "-inf"`,
		`{"small":1e39}`:                   `field "small" must be a finite number from -3.4e38 to 3.4e38, not 1e+39`,
		`{"on":1}`:                         `field "on" must be true or false, not 1`,
		`{"byid":{"7":[]}}`:                `field "byid.7" must be a string, not an array`,
		`{"byid":{"x":""}}`:                `field "byid" must be an object in which each key is a whole number from 0 to 255, not "x"`,
		`{"data":"?"}`:                     `field "data" must be bytes, or a string in base64, not "?"`,
		`"go"`:                             `the value must be an object, not "go"`,
	} {
		refused(t, value.UnmarshalFinite(must(value.FromJSON([]byte(text))), new(sample)), want)
	}
}

func TestCheckFinite(t *testing.T) {
	for _, text := range []string{"", "f97bff", "fa7f7fffff", "fb7fefffffffffffff", "43f97e00", "197e00"} {
		if err := value.CheckFinite(must(hex.DecodeString(text))); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	for text, want := range map[string]string{
		"f97e00": "the value must be a finite number, not NaN", "a161618201faff800000": `field "a[1]" must be a finite number, not -Infinity`,
		"9fc1fb7ff0000000000000ff": `field "[0]"`, "a1f97c0001": "a key",
	} {
		refused(t, value.CheckFinite(must(hex.DecodeString(text))), want)
	}
}
