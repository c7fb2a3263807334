package fixed

import "math/bits"

// Vec is a point or a direction in the plane.
type Vec struct{ X, Y Num }

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X.Add(w.X), v.Y.Add(w.Y)} }

// Sub returns v - w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X.Sub(w.X), v.Y.Sub(w.Y)} }

// Scale returns v × k, rounded toward zero.
func (v Vec) Scale(k Num) Vec { return Vec{v.X.Mul(k), v.Y.Mul(k)} }

// Dot returns the dot product, each term rounded toward zero. Only the sum saturates.
func (v Vec) Dot(w Vec) Num {
	return saturate(int64(v.X)*int64(w.X)/one + int64(v.Y)*int64(w.Y)/one)
}

// Len returns the length of v, rounded down. The squares in it cannot overflow.
func (v Vec) Len() Num { return saturate(length(int64(v.X), int64(v.Y))) }

// Unit returns the direction of v with length One, or zero if v is zero.
func (v Vec) Unit() Vec {
	if v == (Vec{}) {
		return v
	}
	// The length of a short vector has too few bits to divide by.
	shift := 32 - bits.Len64(uint64(max(magnitude(v.X), magnitude(v.Y))))
	x, y := int64(v.X)<<shift/2, int64(v.Y)<<shift/2
	n := length(x, y)
	return Vec{Num(x * one / n), Num(y * one / n)}
}

func length(x, y int64) int64 { return root(uint64(x*x) + uint64(y*y)) }
