package edit

import (
	"bytes"
	"testing"

	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Were large elements as cheap to pass as small ones, a list of them would be searched once for each.
func TestASearchThroughLargeElementsUsesUpTheTries(t *testing.T) {
	rows := func(major byte, count uint64) []byte {
		return bytes.Repeat(append(value.AppendHead(nil, major, count), make([]byte, 1000)...), 100)
	}
	old, now := rows(value.MajorArray, 1000), rows(value.MajorMap, 500)
	d := newDiffer(now)
	for searches := 0; d.tries >= 0; searches++ {
		if d.realign(container(value.MajorArray), old, now, len(old)/100, len(now)/100); searches > 4 {
			t.Fatal("the whole list was searched over 4 times")
		}
	}
}
