package roomtest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/sdk/roomtest"
)

type bag struct {
	Coins   int
	Items   []int
	Pockets map[string][]int
	Owner   *counter
}

var bags = room.NewKind[bag]("bag")

// mutation is a command that changes a room in ways that its seed picks, and then ends as Then says.
type mutation struct {
	Seed uint64
	Then string
}

// mutator holds pointers between hooks, as a game may, and so can change an entity without looking it up.
type mutator struct{ held map[string]*bag }

func (m *mutator) resumed(r *room.Room) {
	clear(m.held)
	for id, b := range bags.All(r) {
		m.held[id] = b
	}
}

func (m *mutator) command(r *room.Room, c room.Command) (any, error) {
	var d mutation
	if err := c.Body.Decode(&d); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(d.Seed, 0))
	spawned := map[string]*bag{}
	for range 1 + random.IntN(8) {
		id := fmt.Sprint("bag/", random.IntN(5))
		if _, ok := bags.Get(r, id); !ok {
			spawned[id] = bags.Spawn(r, id, bag{Items: []int{1, 2, 3}})
		} else if b := spawned[id]; b != nil {
			mutate(r, random, id, b)
		} else {
			mutate(r, random, id, m.held[id])
		}
	}
	if d.Then == "" {
		m.resumed(r)
		return nil, nil
	}
	r.Kick("ben", "for nothing")
	r.Close("too soon")
	if d.Then == "panic" {
		panic("it went wrong")
	}
	return nil, errors.New("no")
}

func mutate(r *room.Room, random *rand.Rand, id string, b *bag) {
	n := random.IntN(100)
	name := fmt.Sprint(n % 3)
	changes := []func(){
		func() { b.Coins += n },
		func() { b.Items = append(b.Items, n) },
		func() { b.Items = append(b.Items[:len(b.Items)/2], n) },
		func() { b.Items = nil },
		func() { b.Pockets = map[string][]int{name: {n}} },
		func() { delete(b.Pockets, name) },
		func() {
			for _, pocket := range b.Pockets {
				pocket[0] += n
			}
		},
		func() { b.Owner = &counter{n} },
		func() {
			if b.Owner != nil {
				b.Owner.N++
			}
		},
		func() { bags.Remove(r, id) },
		func() {
			bags.SetAudience(r, id, []room.Audience{room.Everyone(), room.Nobody(), room.Only("ben")}[n%3])
		},
		func() { bags.SetAudience(r, id, room.Group(name)) },
		func() { r.SetGroups("ben", name) },
		func() { r.SetProperty(name, fmt.Sprint(n)) },
		func() { r.DeleteProperty(name) },
		func() { r.SetTimer(name, time.Duration(n)*10*time.Millisecond) },
		func() { r.CancelTimer(name) },
		func() { r.SetBlob([]byte(name)) },
		func() { r.SetLocked(n%2 == 0) },
		func() { r.Broadcast(name, n) },
		func() { r.Send("ben", name, n) },
		func() { r.Emit(name, n) },
	}
	changes[random.IntN(len(changes))]()
}

func mutatingGame() room.Game {
	game := gameOf(20, room.Hooks{})
	game.Kinds, game.New = []room.AnyKind{bags}, func() room.Hooks {
		m := &mutator{held: map[string]*bag{}}
		return room.Hooks{Resumed: m.resumed, Command: m.command, Timer: func(r *room.Room, name string) { r.Broadcast("timer", name) }}
	}
	return game
}

// everything writes out all that anyone can know of a room, and what ben has received since the last call.
func everything(r *roomtest.Room) string {
	var text strings.Builder
	for _, view := range []roomtest.View{r.View(), r.Player("ben").View()} {
		for _, id := range view.IDs() {
			fields, _ := json.Marshal(roomtest.Get[bag](view, id))
			fmt.Fprintf(&text, "%s %s\n", id, fields)
		}
	}
	_, closed := r.Ending()
	fmt.Fprintln(&text, r.Properties(), string(r.Blob()), r.Locked(), r.Seated(), closed, r.Player("ben").Messages(), r.Events())
	return text.String()
}

func TestARoomWithRejectedCommandsIsTheRoomWithoutThem(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		with, without := roomtest.New(t, mutatingGame(), roomtest.Options{AllowFaults: true}), roomtest.New(t, mutatingGame(), roomtest.Options{})
		both := []*roomtest.Room{with, without}
		for _, r := range both {
			r.Join("ana")
			r.Join("ben")
		}
		panics := 2 // a third would get ana kicked
		for tick := range 60 {
			for range random.IntN(5) {
				d := mutation{Seed: random.Uint64(), Then: []string{"", "reject"}[random.IntN(2)]}
				if d.Then == "" {
					without.Player("ana").Queue("do", d)
				} else if panics > 0 && random.IntN(20) == 0 {
					d.Then, panics = "panic", panics-1
				}
				with.Player("ana").Queue("do", d)
			}
			for _, r := range both {
				if r.Step(1); tick%25 == 24 {
					r.Transfer()
				}
			}
			if got, want := everything(with), everything(without); got != want {
				t.Fatalf("seed %d, tick %d: the room is\n%s\nand without the rejected commands\n%s", seed, tick, got, want)
			}
		}
		equal(t, "the faults", len(with.Faults()), 2-panics)
	}
}
