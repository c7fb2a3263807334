package replica

import "slices"

// net gathers what one update does to a view. A merged update may do several things to one entity.
type net struct {
	gone    []Change       // those with no Op have come back
	hidden  map[uint32]int // places in gone, by handle
	written []*slot
}

// write notes that a slot gets a value in place of old.
func (n *net) write(s *slot, old *Entity) {
	if s.writer != n {
		s.writer, s.was, n.written = n, old, append(n.written, s)
	}
}

// enter notes a new slot. An entity that the same update hid has, in all, never left.
func (n *net) enter(s *slot) {
	n.write(s, nil)
	if at, ok := n.hidden[s.handle]; ok && n.gone[at].ID == s.seen.ID && n.gone[at].Entity.Kind == s.seen.Kind {
		s.was, n.gone[at].Op = n.gone[at].Entity, 0
		delete(n.hidden, s.handle)
	}
}

func (n *net) leave(s *slot, op Op) {
	last := s.seen
	if s.writer == n {
		last, s.writer = s.was, nil
	}
	if last == nil {
		return
	}
	if op == Hidden {
		if n.hidden == nil {
			n.hidden = map[uint32]int{}
		}
		n.hidden[s.handle] = len(n.gone)
	}
	n.gone = append(n.gone, Change{last.ID, op, last})
}

// changes has one for each entity, and those that left come first.
func (n *net) changes() []Change {
	changes := slices.Grow(slices.DeleteFunc(n.gone, func(c Change) bool { return c.Op == 0 }), len(n.written))
	for _, s := range n.written {
		switch {
		case s.writer != n: // it left again
		case s.was == nil:
			changes = append(changes, Change{s.seen.ID, Shown, s.seen})
		case !sameFields(s.was, s.seen):
			changes = append(changes, Change{s.seen.ID, Changed, s.seen})
		}
		s.writer, s.was = nil, nil
	}
	return changes
}
