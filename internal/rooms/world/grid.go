package world

import (
	"math"
	"slices"
)

// point is a position. In two dimensions its third number is 0.
type point [3]float64

// distance2 is the square of the distance between two points.
func distance2(a, b point) float64 {
	x, y, z := a[0]-b[0], a[1]-b[1], a[2]-b[2]
	return x*x + y*y + z*z
}

// hysteresis is how many radii away an entity must be to leave a view, so that one at the edge does not flicker.
const hysteresis = 1.1

// sight is a place, and how far one sees from it.
type sight struct {
	at             point
	enter2, leave2 float64 // squared distances
}

var (
	blind     = sight{enter2: -1, leave2: -1}
	boundless = sightFrom(point{}, math.Inf(1))
)

func sightFrom(at point, radius float64) sight {
	reach := radius * hysteresis
	return sight{at, radius * radius, reach * reach}
}

// covers reports whether a position is in range, for an entity that is in view or is not.
func (s *sight) covers(at point, inView bool) bool {
	if inView {
		return distance2(s.at, at) <= s.leave2
	}
	return distance2(s.at, at) <= s.enter2
}

// grid sorts entities into cubes, and keeps only the cubes that hold any. The zero value is empty.
type grid struct {
	// A cube's side is 2 to this power, so that dividing by it is exact.
	exponent int
	fitted   bool
	byKey    map[key]*cell
	cells    []*cell
	extent   box  // holds every cell
	deep     bool // some position has had a third number

	// Since settle.
	emptied []*cell
	touched []*cell
}

// unfitted is the exponent while no radius has a limit, when few large cubes are least work.
const unfitted = 20

type key [3]int32

// edge is the key of the outermost cells, which go on without end.
const edge = 1 << 30

type cell struct {
	key       key
	low, high point
	entries   []entry
	touched   []*record // those that changed, and are here or were
	slot      int       // in grid.cells, or -1
}

// entry repeats what a search needs of a record, so that it reads one run of memory.
type entry struct {
	at     point
	handle uint32
	record *record
}

// box is the cells from one key to another.
type box struct{ low, high key }

var noCells = box{low: key{1}}

func (b box) holds(k key) bool {
	return b.low[0] <= k[0] && k[0] <= b.high[0] && b.low[1] <= k[1] && k[1] <= b.high[1] && b.low[2] <= k[2] && k[2] <= b.high[2]
}

func (e *record) position() point { return e.cell.entries[e.slot].at }

func (g *grid) keyOf(at point) (k key) {
	perSide := math.Ldexp(1, -g.exponent)
	for axis, x := range at {
		k[axis] = int32(max(-edge, min(edge, math.Floor(x*perSide))))
	}
	return k
}

// put adds an entity, or moves it.
func (g *grid) put(e *record, at point) {
	if !g.fitted {
		g.exponent = unfitted
	}
	k := g.keyOf(at)
	if g.deep = g.deep || at[2] != 0; e.cell != nil && e.cell.key == k {
		e.cell.entries[e.slot].at = at
		return
	}
	g.take(e)
	if e.cell = g.byKey[k]; e.cell == nil {
		e.cell = g.newCell(k)
	}
	e.slot, e.cell.entries = int32(len(e.cell.entries)), append(e.cell.entries, entry{at, e.handle, e})
}

func (g *grid) newCell(k key) *cell {
	if len(g.cells) == 0 {
		g.byKey, g.extent = map[key]*cell{}, box{k, k}
	}
	c := &cell{key: k, slot: len(g.cells)}
	for axis, n := range k {
		c.low[axis], c.high[axis] = math.Ldexp(float64(n), g.exponent), math.Ldexp(float64(n)+1, g.exponent)
		switch n {
		case -edge:
			c.low[axis] = math.Inf(-1)
		case edge:
			c.high[axis] = math.Inf(1)
		}
		g.extent.low[axis], g.extent.high[axis] = min(g.extent.low[axis], n), max(g.extent.high[axis], n)
	}
	g.byKey[k], g.cells = c, append(g.cells, c)
	return c
}

// take removes an entity, if it is there.
func (g *grid) take(e *record) {
	c := e.cell
	if c == nil {
		return
	}
	last := len(c.entries) - 1
	c.entries[e.slot] = c.entries[last]
	c.entries[e.slot].record.slot = e.slot
	if c.entries, e.cell = slices.Delete(c.entries, last, last+1), nil; last == 0 {
		g.emptied = append(g.emptied, c)
	}
}

// note lists a changed entity in a cell, which may be nil.
func (g *grid) note(c *cell, e *record) {
	if c == nil {
		return
	}
	if c.touched = append(c.touched, e); len(c.touched) == 1 {
		g.touched = append(g.touched, c)
	}
}

// settle forgets what was noted, and the cells that are empty.
func (g *grid) settle() {
	for _, c := range g.touched {
		c.touched = emptied(c.touched)
	}
	for _, c := range g.emptied {
		if last := len(g.cells) - 1; len(c.entries) == 0 && c.slot >= 0 {
			g.cells[c.slot] = g.cells[last]
			g.cells[c.slot].slot = c.slot
			g.cells, c.slot = slices.Delete(g.cells, last, last+1), -1
			delete(g.byKey, c.key)
		}
	}
	g.touched, g.emptied = emptied(g.touched), emptied(g.emptied)
}

// fit gives a settled grid cubes of about half a radius, unless they are near that already.
func (g *grid) fit(radius float64) {
	exponent := int(max(-60, min(60, math.Round(math.Log2(radius/2)))))
	if radius == 0 || g.fitted && exponent >= g.exponent-1 && exponent <= g.exponent+1 {
		return
	}
	cells := g.cells
	*g = grid{exponent: exponent, fitted: true}
	for _, c := range cells {
		for _, in := range c.entries {
			in.record.cell = nil
			g.put(in.record, in.at)
		}
	}
}

// around is the box of the cells that a sight may reach.
func (g *grid) around(s *sight) (b box) {
	if s.leave2 < 0 {
		return noCells
	}
	// The margin covers rounding, and a distance that is too small or too large to square.
	reach := math.Sqrt(s.leave2)*(1+1e-9) + 1e-150
	low := g.keyOf(point{s.at[0] - reach, s.at[1] - reach, s.at[2] - reach})
	high := g.keyOf(point{s.at[0] + reach, s.at[1] + reach, s.at[2] + reach})
	for axis := range low {
		b.low[axis], b.high[axis] = max(low[axis], g.extent.low[axis]), min(high[axis], g.extent.high[axis])
	}
	return b
}

// each visits at least those of some cells that are in one box and not in
// another. It looks them up or goes through the list, whichever is less work.
func (g *grid) each(among []*cell, in, except box, visit func(*cell)) {
	volume := 1.0
	for axis := range in.low {
		volume *= max(0, float64(in.high[axis])-float64(in.low[axis])+1)
	}
	const lookupCost = 4
	if volume*lookupCost > float64(len(among)) {
		for _, c := range among {
			if in.holds(c.key) && !except.holds(c.key) {
				visit(c)
			}
		}
		return
	}
	for x := in.low[0]; x <= in.high[0] && volume > 0; x++ {
		for y := in.low[1]; y <= in.high[1]; y++ {
			for z := in.low[2]; z <= in.high[2]; z++ {
				if except.holds(key{x, y, z}) {
					continue
				}
				if c := g.byKey[key{x, y, z}]; c != nil {
					visit(c)
				}
			}
		}
	}
}

// span2 is the squared distances from a point to the nearest and the farthest place in a cell.
func (g *grid) span2(c *cell, from point) (near2, far2 float64) {
	var near, far point
	for axis, x := range from {
		low, high := c.low[axis], c.high[axis]
		if axis == 2 && !g.deep {
			low, high = 0, 0
		}
		near[axis], far[axis] = x, low
		if x < low {
			near[axis] = low
		} else if x > high {
			near[axis] = high
		}
		if high-x > x-low {
			far[axis] = high
		}
	}
	return distance2(from, near), distance2(from, far)
}
