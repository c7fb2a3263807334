package fixed

import (
	"math"
	"strconv"
)

// FromFloat returns the nearest Num to f, or 0 for NaN. It is for settings and
// tools: a float that was computed may already differ between machines.
func FromFloat(f float64) Num {
	if math.IsNaN(f) {
		return 0
	}
	return Num(min(max(math.Round(f*float64(One)), float64(Min)), float64(Max)))
}

// Float returns a exactly, for drawing.
func (a Num) Float() float64 { return float64(a) / float64(One) }

// String returns a in decimal, to at most five places, which tell any two Nums apart.
func (a Num) String() string {
	return strconv.FormatFloat(math.Round(a.Float()*1e5)/1e5, 'f', -1, 64)
}
