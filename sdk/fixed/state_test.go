package fixed_test

import (
	"encoding/binary"
	"hash/fnv"
	"testing"

	"github.com/roomd-dev/roomd/sdk/fixed"
)

func TestRandIsSplitMix64(t *testing.T) {
	var r fixed.Rand
	for i, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		if got := r.Uint64(); got != want {
			t.Errorf("draw %d from seed 0 = %#x, want %#x", i, got, want)
		}
	}
}

func TestRandGoesOnFromItsState(t *testing.T) {
	r := fixed.NewRand(7)
	for i := range 100 {
		restored := fixed.NewRand(r.State())
		if got, want := restored.Uint64(), r.Uint64(); got != want {
			t.Fatalf("draw %d after a restore = %#x, want %#x", i, got, want)
		}
	}
}

func TestRandFillsItsRangeEvenly(t *testing.T) {
	r := fixed.NewRand(1)
	for name, draw := range map[string]func() int{
		"IntN":            func() int { return r.IntN(8) },
		"a narrow range":  func() int { return int(r.Between(-3, 5)) + 3 },
		"the whole range": func() int { return int(r.Between(fixed.Min, fixed.Max)>>29) + 4 },
	} {
		var counts [8]int
		for range 80_000 {
			counts[draw()]++
		}
		for _, count := range counts {
			if count < 9_500 || count > 10_500 {
				t.Errorf("%s: counts %v, want each near 10000", name, counts)
			}
		}
	}
}

func TestRandGivesTheStartOfAnEmptyRange(t *testing.T) {
	r := fixed.NewRand(1)
	if a, b, c, d := r.IntN(0), r.IntN(-4), r.Between(one, one), r.Between(one, fixed.Min); a != 0 || b != 0 || c != one || d != one {
		t.Errorf("got %v, %v, %v, %v, want 0, 0, 1, 1", a, b, c, d)
	}
}

func TestDigestIsFNV1a(t *testing.T) {
	var digest fixed.Digest
	reference, r := fnv.New64a(), fixed.NewRand(1)
	for i := range 100 {
		if digest.Sum64() != reference.Sum64() {
			t.Fatalf("after %d rounds: %#x, want %#x", i, digest.Sum64(), reference.Sum64())
		}
		n := r.Uint64()
		bytes := binary.LittleEndian.AppendUint64(nil, n)
		digest.AddUint64(n)
		digest.AddNum(fixed.Num(n), fixed.Num(n>>32))
		digest.AddBytes(bytes)
		for range 3 {
			reference.Write(bytes)
		}
	}
}
