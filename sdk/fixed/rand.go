package fixed

import "math/bits"

// Rand is a seeded generator, SplitMix64. Its sequences never change between
// releases. Anyone who knows its state can predict it, so do not use it for secrets.
//
// It is part of a game's state: save it and hash it. A copy of a Rand goes on
// as the original would.
type Rand struct{ state uint64 }

// NewRand returns a generator that starts from a seed, or goes on from a State.
func NewRand(seed uint64) Rand { return Rand{seed} }

// State returns all that NewRand needs to go on from here.
func (r *Rand) State() uint64 { return r.state }

// Uint64 returns 64 random bits.
func (r *Rand) Uint64() uint64 {
	r.state += 0x9e3779b97f4a7c15
	n := r.state
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// IntN returns an integer from 0 up to but not including n, or 0 if there is none.
func (r *Rand) IntN(n int) int { return int(r.below(int64(n))) }

// Between returns a Num from low up to but not including high, or low if there is none.
func (r *Rand) Between(low, high Num) Num {
	return Num(int64(low) + r.below(int64(high)-int64(low)))
}

// below always takes one draw. For n up to 2^32, its bias is under 2^-32.
func (r *Rand) below(n int64) int64 {
	high, _ := bits.Mul64(r.Uint64(), uint64(max(n, 0)))
	return int64(high)
}
