package world

import (
	"math"
	"slices"
)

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
	key          key
	middle, half point // half is of its sides
	entries      []entry
	touched      []touchedEntry // those that changed, and are here or were
	slot         int            // in grid.cells, or -1
}

// entry repeats what a search needs of a record, so that it reads one run of memory.
type entry struct {
	at     point
	handle uint32
	open   bool // its audience is everyone, and its owner gets no more than they do
	record *record
}

// touchedEntry is an entry for an entity that has changed. One that is gone is at NaN, which no sight covers.
type touchedEntry struct {
	entry
	// If set, all who saw it and still have it in range get the same change.
	usual *touch
}

// box is the cells from one key to another.
type box struct{ low, high key }

var noCells = box{low: key{1}}

func (b box) holds(k key) bool {
	return b.low[0] <= k[0] && k[0] <= b.high[0] && b.low[1] <= k[1] && k[1] <= b.high[1] && b.low[2] <= k[2] && k[2] <= b.high[2]
}

func (e *record) entry(at point) entry {
	return entry{at, e.handle, e.GetAudience() == nil && !e.layout.owned, e}
}

func (e *record) position() point { return e.cell.entries[e.slot].at }

func (g *grid) keyOf(at point) key {
	perSide := math.Float64frombits(uint64(1023-g.exponent) << 52)
	line := func(x float64) int32 {
		switch x *= perSide; {
		case x >= edge:
			return edge
		case x <= -edge:
			return -edge
		}
		return int32(math.Floor(x))
	}
	return key{line(at.x), line(at.y), line(at.z)}
}

// put adds an entity, or moves it.
func (g *grid) put(e *record, at point) {
	if !g.fitted {
		g.exponent = unfitted
	}
	k := g.keyOf(at)
	if g.deep = g.deep || at.z != 0; e.cell != nil && e.cell.key == k {
		e.cell.entries[e.slot] = e.entry(at)
		return
	}
	g.take(e)
	if e.cell = g.byKey[k]; e.cell == nil {
		e.cell = g.newCell(k)
	}
	e.slot, e.cell.entries = int32(len(e.cell.entries)), append(e.cell.entries, e.entry(at))
}

func (g *grid) newCell(k key) *cell {
	if len(g.cells) == 0 {
		g.byKey, g.extent = map[key]*cell{}, box{k, k}
	}
	var middle, half [3]float64
	for axis, n := range k {
		// The margin covers rounding in span2.
		if middle[axis], half[axis] = math.Ldexp(float64(n)+0.5, g.exponent), math.Ldexp(0.5+1e-5, g.exponent); n == edge || n == -edge {
			half[axis] = math.Inf(1)
		}
		g.extent.low[axis], g.extent.high[axis] = min(g.extent.low[axis], n), max(g.extent.high[axis], n)
	}
	c := &cell{key: k, slot: len(g.cells), middle: pointOf(middle[:]), half: pointOf(half[:])}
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

// note lists a changed entity in the cell that it is in, and in the one that it was in.
func (g *grid) note(t *touch) {
	in := touchedEntry{entry: t.entry(point{x: math.NaN()})}
	if t.cell != nil {
		in.at = t.position()
	}
	if t.wasCell != t.cell {
		g.list(t.wasCell, in)
	} else if in.open && !t.reshaped {
		in.usual = t
	}
	g.list(t.cell, in)
}

func (g *grid) list(c *cell, in touchedEntry) {
	if c == nil {
		return
	}
	if c.touched = append(c.touched, in); len(c.touched) == 1 {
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
	if s.range2[stay] < 0 {
		return noCells
	}
	// The margin covers rounding, and a distance that is too small or too large to square.
	reach := math.Sqrt(s.range2[stay])*(1+1e-9) + 1e-150
	low := g.keyOf(point{s.at.x - reach, s.at.y - reach, s.at.z - reach})
	high := g.keyOf(point{s.at.x + reach, s.at.y + reach, s.at.z + reach})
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

// span2 is the squared distances from a point to the nearest and the farthest place in a cell, or a little beyond.
func (g *grid) span2(c *cell, from point) (near2, far2 float64) {
	x, y, z, halfZ := math.Abs(from.x-c.middle.x), math.Abs(from.y-c.middle.y), math.Abs(from.z), 0.0
	if g.deep {
		z, halfZ = math.Abs(from.z-c.middle.z), c.half.z
	}
	near := point{max(x-c.half.x, 0), max(y-c.half.y, 0), max(z-halfZ, 0)}
	return distance2(near, point{}) * (1 - 1e-9), distance2(point{x + c.half.x, y + c.half.y, z + halfZ}, point{}) * (1 + 1e-9)
}
