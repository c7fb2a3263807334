package room

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Audience says who may see an entity. No byte of it reaches anyone else.
// The zero value is Nobody.
type Audience struct {
	everyone bool
	actors   []string // sorted, and never altered
}

// Everyone is all players and spectators.
func Everyone() Audience { return Audience{everyone: true} }

// Nobody keeps an entity from all clients. It is stored like any other.
func Nobody() Audience { return Audience{} }

// Only is the named actors, whether they are seated now or join later.
func Only(actors ...Actor) Audience {
	var a Audience
	for _, actor := range actors {
		// A name that no actor can have would match nobody.
		if limits.CheckText("actor", string(actor)) == nil {
			a.actors = append(a.actors, string(actor))
		}
	}
	slices.Sort(a.actors)
	a.actors = slices.Compact(a.actors)
	return a
}

func (a Audience) equal(b Audience) bool {
	return a.everyone == b.everyone && slices.Equal(a.actors, b.actors)
}

func (a Audience) wire() *roomdv1.Audience {
	if a.everyone {
		return nil
	}
	return &roomdv1.Audience{Actors: slices.Clone(a.actors)}
}

func audienceOf(stored *roomdv1.Audience) Audience {
	return Audience{everyone: stored == nil, actors: slices.Sorted(slices.Values(stored.GetActors()))}
}
