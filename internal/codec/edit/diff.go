package edit

import (
	"bytes"

	"github.com/roomd-dev/roomd/internal/codec/value"
)

const (
	// minSize is the smallest value that is worth an edit.
	minSize = 16
	// spliceCost is about what a splice takes beside the bytes that it inserts.
	spliceCost = 4
	// bytesPerTry is how many bytes of items a search may walk over for the cost of one try.
	bytesPerTry = 16
)

// Diff returns splices that turn one well-formed value into another that
// differs from it, or nil if they would save little. Its time is linear in their size.
func Diff(old, now []byte) []byte {
	if len(now) < minSize {
		return nil
	}
	d := newDiffer(now)
	if d.item(0, old, now); d.room < 0 || len(d.splices) == 0 {
		return nil
	}
	// Offsets in a large value take more than spliceCost.
	if edit := appendSplices(nil, d.splices); len(edit) <= longest(now) {
		return edit
	}
	return nil
}

// longest is the size of the largest edit that is worth sending in place of a value.
func longest(now []byte) int { return len(now) * 3 / 4 }

// differ walks two values side by side. Each `at` is an offset in the new one.
type differ struct {
	now     []byte
	splices []splice
	end     int // of the last splice
	room    int // how many more bytes the edit may take
	tries   int // how much more it may search for elements that were added or removed
}

func newDiffer(now []byte) differ {
	return differ{now: now, room: longest(now), tries: 64 + len(now)/2}
}

func (d *differ) item(at int, old, now []byte) {
	major, _, oldBody, _ := value.ReadHead(old)
	nowMajor, _, nowBody, _ := value.ReadHead(now)
	if major != nowMajor || major < value.MajorBytes || major > value.MajorMap || len(now) < minSize ||
		old[0]&31 == value.Indefinite || now[0]&31 == value.Indefinite {
		d.replace(at, old, now)
		return
	}
	head := len(now) - len(nowBody)
	d.replace(at, old[:len(old)-len(oldBody)], now[:head])
	d.elements(container(major), at+head, oldBody, nowBody)
}

// container is the major type of a string, an array or a map.
type container byte

func (c container) isString() bool { return byte(c) < value.MajorArray }
func (c container) isMap() bool    { return byte(c) == value.MajorMap }

// first is the size of what tells the first element from others: a byte, an item or a key.
func (c container) first(body []byte) int {
	if c.isString() {
		return 1
	}
	return value.Size(body)
}

// element is the size of the first element, which in a map is a key and its value.
func (c container) element(body []byte) int {
	size := c.first(body)
	if c.isMap() {
		size += value.Size(body[size:])
	}
	return size
}

// whole is how many of the first n bytes are whole elements.
func (c container) whole(body []byte, n int) int {
	if c.isString() || n == len(body) {
		return n
	}
	size := 0
	for {
		next := size + c.element(body[size:])
		if next > n {
			return size
		}
		size = next
	}
}

func (d *differ) elements(c container, at int, old, now []byte) {
	for d.room >= 0 {
		same := c.whole(now, sharedPrefix(old, now))
		at, old, now = at+same, old[same:], now[same:]
		if len(old) == 0 || len(now) == 0 || d.onlyInserts(old, now) || d.onlyInserts(now, old) {
			d.replace(at, old, now)
			return
		}
		drop, insert := c.element(old), c.element(now)
		switch key := c.first(now); {
		case c.isMap() && bytes.HasPrefix(old, now[:key]):
			d.item(at+key, old[key:drop], now[key:insert])
		default:
			if drop, insert = d.realign(c, old, now, drop, insert); drop > 0 && insert > 0 && byte(c) == value.MajorArray {
				d.item(at, old[:drop], now[:insert])
			} else {
				d.replace(at, old[:drop], now[:insert])
			}
		}
		at, old, now = at+insert, old[drop:], now[insert:]
	}
}

// onlyInserts reports whether long is short with something in front.
func (d *differ) onlyInserts(short, long []byte) bool {
	if d.tries < 0 || len(short) >= len(long) {
		return false
	}
	same := sharedPrefix(short, long[len(long)-len(short):])
	d.tries -= same / 64
	return same == len(short)
}

// realign is for bodies whose first elements differ, and are of these sizes. It
// returns the sizes of those, or of the elements that were removed or else added
// there: whichever leaves the longest run of equal bytes.
func (d *differ) realign(c container, old, now []byte, drop, insert int) (int, int) {
	if d.tries < 0 {
		return drop, insert
	}
	best, final := d.run(c, old[drop:], now[insert:])
	if best > 0 {
		best += spliceCost
	}
	for removed, added := 0, 0; !final && d.tries >= 0 && (removed < len(old) || added < len(now)); {
		var run int
		if removed < len(old) {
			removed += d.walked(c.element(old[removed:]))
			if run, final = d.run(c, old[removed:], now); run > best {
				best, drop, insert = run, removed, 0
			}
		}
		if added < len(now) && !final {
			added += d.walked(c.element(now[added:]))
			if run, final = d.run(c, old, now[added:]); run > best {
				best, drop, insert = run, 0, added
			}
		}
	}
	return drop, insert
}

// walked charges the search for measuring an element, and returns its size.
func (d *differ) walked(size int) int {
	d.tries -= size / bytesPerTry
	return size
}

// run is how many bytes two bodies begin with alike, or 0 if that may be chance. Final means that no search would do better.
func (d *differ) run(c container, old, now []byte) (same int, final bool) {
	same = sharedPrefix(old, now)
	if d.tries -= 1 + same/64; same == 0 {
		return 0, false
	}
	final = same == min(len(old), len(now))
	if !final && (same < spliceCost || same < d.walked(c.first(now))) {
		return 0, false
	}
	return same, final || c.isMap()
}

// replace notes one splice, less what the two begin and end with alike.
func (d *differ) replace(at int, old, now []byte) {
	same := sharedPrefix(old, now)
	at, old, now = at+same, old[same:], now[same:]
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		old, now = old[:len(old)-1], now[:len(now)-1]
	}
	if len(old)+len(now) == 0 {
		return
	}
	gap, end := at-d.end, at+len(now)
	if n := len(d.splices); n > 0 && gap <= spliceCost {
		last := &d.splices[n-1]
		last.drop, last.insert = last.drop+gap+len(old), d.now[d.end-len(last.insert):end]
	} else {
		d.splices = append(d.splices, splice{gap, len(old), now})
	}
	d.end, d.room = end, d.room-min(gap, spliceCost)-len(now)
}

func sharedPrefix(a, b []byte) int {
	const block = 64
	n, limit := 0, min(len(a), len(b))
	for n+block <= limit && bytes.Equal(a[n:n+block], b[n:n+block]) {
		n += block
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}
