package edit_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/roomd-dev/roomd/internal/codec/edit"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

func encode(v any) []byte {
	data, err := value.MarshalExact(v)
	if err != nil {
		panic(err)
	}
	return data
}

func listOf[T any](n int, item func(int) T) (list []T) {
	for i := range n {
		list = append(list, item(i))
	}
	return list
}

func with[V any](m map[string]V, change func(map[string]V)) map[string]V {
	m = maps.Clone(m)
	change(m)
	return m
}

type card struct {
	Suit string
	Rank int
}

func TestASmallChangeToALargeValueIsASmallEdit(t *testing.T) {
	scores, random := map[string]int{}, rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		scores[fmt.Sprint("player-", i)] = i
	}
	numbers, coins := listOf(1000, func(i int) int { return i * 7 }), listOf(1000, func(int) int { return random.IntN(2) })
	cards := listOf(255, func(i int) card { return card{[]string{"clubs", "hearts"}[i%2], i % 13} })
	tiles, painted := make([]byte, 10_000), make([]byte, 10_000)
	painted[10], painted[5000], painted[9990] = 1, 2, 3
	log := strings.Join(listOf(100, func(i int) string { return fmt.Sprint("line ", i) }), "\n")
	for _, c := range []struct {
		what     string
		old, now any
		most     int
	}{
		{"a key's value", scores, with(scores, func(m map[string]int) { m["player-117"] = 5000 }), 9},
		{"a new key", scores, with(scores, func(m map[string]int) { m["player-x"] = 1 }), 20},
		{"a deleted key", scores, with(scores, func(m map[string]int) { delete(m, "player-50") }), 12},
		{"three keys", scores, with(scores, func(m map[string]int) { delete(m, "player-5"); m["player-60"]++; m["player-1x1"] = 0 }), 32},
		{"a map in a struct", struct{ A, B any }{cards, scores}, struct{ A, B any }{cards, with(scores, func(m map[string]int) { m["player-3"]++ })}, 8},
		{"a push", numbers, append(slices.Clip(numbers), 9), 12},
		{"a shift", numbers, numbers[1:], 12},
		{"an unshift and a pop", numbers, slices.Insert(slices.Clone(numbers[:999]), 0, 5), 12},
		{"a push and a shift", numbers, append(slices.Clone(numbers[1:]), 9), 12},
		{"the same, of few values", coins, append(slices.Clone(coins[1:]), 1), 12},
		{"the same, of structs", cards, append(slices.Clone(cards[1:]), card{"spades", 1}), 32},
		{"a push that lengthens the head", cards, append(slices.Clip(cards), card{"spades", 1}), 32},
		{"300 shifts and a push", numbers, append(slices.Clone(numbers[300:]), 9), 20},
		{"three tiles", tiles, painted, 20},
		{"text that scrolls", log, log[7:] + "\nmore", 20},
	} {
		old, now := encode(c.old), encode(c.now)
		splices := edit.Diff(old, now)
		if got, err := edit.Apply(old, splices, 0); err != nil || !bytes.Equal(got, now) || len(splices) > c.most {
			t.Errorf("%s: the edit has %d bytes, want at most %d; applied, it gives the error %v", c.what, len(splices), c.most, err)
		}
	}
	if splices := edit.Diff(encode(numbers), encode(coins)); splices != nil {
		t.Errorf("another list came as an edit of %d bytes", len(splices))
	}
}

func TestAnEditIsSmallerThanItsValue(t *testing.T) {
	for gap := 2; gap < 16; gap++ {
		old, now := make([]byte, 200_000), make([]byte, 200_000)
		for i := 0; i < len(now); i += gap {
			now[i] = 1
		}
		if splices := edit.Diff(encode(old), encode(now)); len(splices) > len(now)*3/4 {
			t.Errorf("a change to one byte in %d of %d is an edit of %d", gap, len(now), len(splices))
		}
	}
}

func TestJoinedEditsLeadToTheLastValueAndHoldLittleMore(t *testing.T) {
	item := rapid.OneOf(rapid.IntRange(0, 300).AsAny(), rapid.StringN(0, 30, -1).AsAny(), rapid.MapOf(rapid.IntRange(0, 9), rapid.Bool()).AsAny())
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(item, 20, 40).Draw(t, "list")
		first := encode(list)
		last, joined := first, []byte{0x80}
		for range rapid.IntRange(1, 30).Draw(t, "edits") {
			for range rapid.IntRange(1, 3).Draw(t, "splices") {
				from := rapid.IntRange(0, len(list)).Draw(t, "from")
				list = slices.Replace(list, from, min(len(list), from+rapid.IntRange(0, 2).Draw(t, "drop")), rapid.SliceOfN(item, 0, 2).Draw(t, "insert")...)
			}
			splices := edit.Diff(last, encode(list))
			if splices == nil {
				return
			}
			var err error
			if joined, err = edit.Join(joined, splices); err != nil {
				t.Fatal(err)
			}
			got, err := edit.Apply(first, joined, 0)
			if last = encode(list); err != nil || !bytes.Equal(got, last) || len(joined) > 2*len(last) {
				t.Fatalf("% x gives % x and the error %v, want % x", joined, got, err, last)
			}
		}
	})
}

func TestRounding(t *testing.T) {
	for _, c := range []struct{ in, want any }{
		{1.234, 1.23}, {float32(-0.125), -0.13}, {2.999, uint64(3)}, {-7, int64(-7)}, {1e300, 1e300}, {1 << 60, float64(1 << 60)},
		{math.Inf(1), math.Inf(1)}, {"far", "far"}, {nil, nil},
	} {
		var got any
		if err := value.UnmarshalExact(edit.AppendRounded(nil, encode(c.in), 100), &got); err != nil || got != c.want {
			t.Errorf("%v became %#v, with the error %v; want %#v", c.in, got, err, c.want)
		}
	}
}

// Any two values have an edit that is right or none, and any edit gives a value or an error.
func FuzzEdits(f *testing.F) {
	f.Add(encode(listOf(30, func(i int) int { return i })), encode(listOf(30, func(i int) int { return i + 1 })))
	f.Add(encode("a text that is long enough"), []byte{0x83, 0x03, 0x01, 0x41, 'x'})
	f.Add([]byte("\x9f\x7f\x61a\xff\xc1\x00\xff"), []byte("\x82\x9f\x01\xff\x70sixteen of these"))
	f.Fuzz(func(t *testing.T, old, now []byte) {
		if got, err := edit.Apply(old, now, 10); err == nil && value.Wellformed(got) != nil {
			t.Errorf("the edit gave % x", got)
		}
		if _, _ = edit.Join(old, now); value.Wellformed(old) != nil || value.Wellformed(now) != nil {
			return
		}
		if splices := edit.Diff(old, now); splices != nil {
			if got, err := edit.Apply(old, splices, 0); err != nil || !bytes.Equal(got, now) {
				t.Errorf("% x gives % x and the error %v", splices, got, err)
			}
		}
	})
}
