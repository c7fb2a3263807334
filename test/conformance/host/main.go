// Command host runs the probe game, and a game that shows clients their own values.
package main

import (
	"math"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

// sample has a field of each sort that JSON or JavaScript might spoil.
type sample struct {
	Signed   []int64
	Unsigned uint64
	Floats   []float64
	Bytes    []byte
	Text     string
	ByNumber map[int64]bool
	ByName   map[string]int32
	Optional *int32
	// A JavaScript object puts such a name first, but changes number the fields as declared.
	Numeral int32 `json:"7"`
}

var samples = room.NewKind[sample]("sample")

// mirror shows a command's body as an entity, a message and the answer.
func mirror(r *room.Room, c room.Command) (any, error) {
	var next sample
	if err := c.Body.Decode(&next); err != nil {
		return nil, err
	}
	if len(next.Floats) > 0 {
		next.Floats = append(next.Floats, math.NaN(), math.Inf(-1)) // which no client may send
	}
	shown, ok := samples.Get(r, "sample")
	if !ok {
		shown = samples.Spawn(r, "sample", sample{})
	}
	*shown = next
	r.Broadcast("sample", next)
	return next, nil
}

func main() {
	host.Main(probe.Game(false), shapes, hall, room.Game{
		Name: "mirror", Version: 1, Kinds: []room.AnyKind{samples},
		New: func() room.Hooks { return room.Hooks{Command: mirror} },
	})
}
