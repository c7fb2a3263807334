// Full hosts a game that takes all that docs/limits.md allows.
package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
)

type cell struct {
	V string `json:"v"`
}

type wide struct {
	A0, A1, A2, A3, A4, A5, A6, A7, B0, B1, B2, B3, B4, B5, B6, B7, C0, C1, C2, C3, C4, C5, C6, C7, D0, D1, D2, D3, D4, D5, D6, D7 int
	E0, E1, E2, E3, E4, E5, E6, E7, F0, F1, F2, F3, F4, F5, F6, F7, G0, G1, G2, G3, G4, G5, G6, G7, H0, H1, H2, H3, H4, H5, H6, H7 int
}

var cells, wides = room.NewKind[cell]("c"), room.NewKind[wide]("w")

// What the entities count toward the limit on state.
const cellBytes, wideBytes = 73, 2 << 10

func name(n, size int) string { return fmt.Sprintf("%0*d", size, n) }

// body encodes to that many bytes, or two fewer.
func body(size int) string { return strings.Repeat("x", size-5) }

var wideID = name(0, limits.EntityID)

func created(r *room.Room, params room.Body) error {
	var p struct{ Shown bool }
	if err := params.Decode(&p); err != nil {
		return err
	}
	audience := room.Nobody()
	if p.Shown {
		audience = room.Everyone()
	}
	wides.Spawn(r, wideID, wide{})
	for n := range limits.Entities - 1 {
		cells.SpawnFor(r, name(n, 5), cell{name(n, 40)}, audience)
	}
	r.SetBlob(make([]byte, limits.State-wideBytes-cellBytes*(limits.Entities-1)))
	for n := range limits.Timers {
		r.SetTimer(name(n, limits.EntityID), time.Hour)
	}
	for n := range limits.Properties {
		const half = limits.PropertyBytes / limits.Properties / 2
		r.SetProperty(name(n, half), name(n, half))
	}
	return nil
}

func command(r *room.Room, c room.Command) (any, error) {
	switch c.Name {
	case "burst":
		for range limits.EventBytes / limits.GameBody {
			r.Emit("e", body(limits.GameBody-limits.EventOverhead-1))
		}
		for range limits.Messages {
			r.Send(c.Actor, "m", body(limits.MessageBytes/limits.Messages-1))
		}
	case "count":
		w, _ := wides.Get(r, wideID)
		w.H7++
		timers := 0
		for n := range limits.Timers {
			if _, ok := r.TimerLeft(name(n, limits.EntityID)); ok {
				timers++
			}
		}
		return []int{w.H7, cells.Len(r) + wides.Len(r), timers, len(r.Properties()), len(r.Seats())}, nil
	case "quiet":
		return nil, nil
	}
	return body(limits.GameBody), nil
}

func main() {
	host.Main(room.Game{Name: "full", Version: 1, Kinds: []room.AnyKind{cells, wides}, New: func() room.Hooks {
		return room.Hooks{Created: created, Command: command, BackendCommand: command}
	}})
}
