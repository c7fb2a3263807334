package edit

import (
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Join returns one edit that does what two do in turn. It needs no copy of the
// value, and holds only bytes that the last value has, however many edits are joined.
func Join(first, second []byte) ([]byte, error) {
	if steps, ok := Integer(first); ok {
		if more, ok := Integer(second); ok {
			return value.AppendInt(nil, steps+more), nil
		}
	}
	earlier, err := parse(first)
	if err != nil {
		return nil, err
	}
	later, err := parse(second)
	if err != nil {
		return nil, err
	}
	j := joiner{earlier: earlier, joined: make([]splice, 0, len(earlier)+len(later))}
	for _, s := range later {
		j.pass(s.keep, true)
		j.pass(s.drop, false)
		j.add(splice{insert: s.insert})
	}
	for _, s := range j.earlier {
		j.add(s)
	}
	return appendSplices(nil, j.joined), nil
}

// joiner walks the value that lies between two edits.
type joiner struct{ earlier, joined []splice }

// pass goes over n of its bytes, which the later edit keeps or drops.
func (j *joiner) pass(n int, kept bool) {
	for n > 0 {
		if len(j.earlier) == 0 {
			j.earlier = []splice{{keep: n}}
		}
		s := &j.earlier[0]
		old := min(n, s.keep)
		if n, s.keep = n-old, s.keep-old; kept {
			j.add(splice{keep: old})
		} else {
			j.add(splice{drop: old})
		}
		if s.keep > 0 {
			return
		}
		inserted := s.insert[:min(n, len(s.insert))]
		if j.add(splice{drop: s.drop}); kept {
			j.add(splice{insert: inserted})
		}
		if n, s.drop, s.insert = n-len(inserted), 0, s.insert[len(inserted):]; len(s.insert) == 0 {
			j.earlier = j.earlier[1:]
		}
	}
}

func (j *joiner) add(s splice) {
	n := len(j.joined)
	if n == 0 || s.keep > 0 && j.joined[n-1].drop+len(j.joined[n-1].insert) > 0 {
		j.joined, n = append(j.joined, splice{}), n+1
	}
	last := &j.joined[n-1]
	last.keep, last.drop, last.insert = last.keep+s.keep, last.drop+s.drop, append(last.insert, s.insert...)
}
