package main

import (
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

const ledgerKeys, ledgerItems = 200, 1000

type ledger struct {
	Scores map[string]int
	Recent []int
}

var ledgers = room.NewKind[ledger]("ledger")

// ledgerGame has a large map and a long list. Its input "edit" names what to do to them, and the rooms are `seen`.
func ledgerGame() room.Game {
	return room.Game{
		Name: "ledger", Version: 1, Kinds: []room.AnyKind{ledgers},
		Types: []room.Type{{
			Name: "ledger", TickRate: 20, Capacity: 2, Durability: room.DurabilitySeen,
			SnapshotInterval: time.Second, Grace: 30 * time.Second, EmptyTimeout: time.Minute,
			OnGraceEnd: room.GraceEndReleaseSeat, OnDrain: room.DrainTransfer, OnLoss: room.LossReplace,
		}},
		New: func() room.Hooks {
			return room.Hooks{
				Created: func(r *room.Room, _ room.Body) error {
					l := ledgers.Spawn(r, "ledger", ledger{Scores: map[string]int{}})
					l.edit(r, "new_map")
					l.edit(r, "new_list")
					return nil
				},
				Tick: func(r *room.Room) {
					for _, name := range room.Inputs[string](r, "edit") {
						l, _ := ledgers.Get(r, "ledger")
						l.edit(r, name)
					}
				},
			}
		},
	}
}

func (l *ledger) edit(r *room.Room, name string) {
	number := func() int { return r.Rand().IntN(1 << 16) }
	key := func() string { return fmt.Sprintf("%06x", r.Rand().IntN(1<<24)) }
	switch name {
	case "new_map":
		for clear(l.Scores); len(l.Scores) < ledgerKeys; {
			l.Scores[key()] = number()
		}
	case "new_list":
		for l.Recent = nil; len(l.Recent) < ledgerItems; {
			l.Recent = append(l.Recent, number())
		}
	case "map_change":
		for anyKey := range l.Scores {
			l.Scores[anyKey]++
			break
		}
	case "push":
		l.Recent = append(l.Recent, number())
	case "shift":
		l.Recent = l.Recent[1:]
	case "push_and_shift":
		l.Recent = append(l.Recent[1:], number())
	}
}
