package world

import "math"

// point is a position. In two dimensions, z is 0.
type point struct{ x, y, z float64 }

func pointOf(numbers []float64) point {
	var at [3]float64
	copy(at[:], numbers)
	return point{at[0], at[1], at[2]}
}

// distance2 is the square of the distance between two points.
func distance2(a, b point) float64 {
	x, y, z := a.x-b.x, a.y-b.y, a.z-b.z
	return x*x + y*y + z*z
}

// hysteresis is how many radii away an entity must be to leave a view, so that one at the edge does not flicker.
const hysteresis = 1.1

// sight is a place, and how far one sees from it.
type sight struct {
	at point
	// The squared distances within which an entity enters a view, and stays in it.
	range2 [2]float64
}

const enter, stay = 0, 1

var (
	blind     = sight{range2: [2]float64{-1, -1}}
	boundless = sightFrom(point{}, math.Inf(1))
)

func sightFrom(at point, radius float64) sight {
	reach := radius * hysteresis
	return sight{at, [2]float64{radius * radius, reach * reach}}
}

// covers is 1 if a position is in range, and else 0. InView is 1 for an entity that
// is in view. They are numbers since a search has no time for branches that it cannot predict.
func (s *sight) covers(at point, inView uint64) (inRange uint64) {
	if distance2(s.at, at) <= s.range2[inView&1] {
		inRange = 1
	}
	return inRange
}
