package room

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/game/entity"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Audience says who may see an entity or get a message. No byte of it reaches
// anyone else. The zero value is Nobody.
type Audience struct {
	everyone       bool
	actors, groups []string // sorted, and never altered
}

// Spectators is the group that every spectator is in.
const Spectators = entity.Spectators

// Everyone is all players and spectators.
func Everyone() Audience { return Audience{everyone: true} }

// Nobody keeps an entity from all clients. It is stored like any other.
func Nobody() Audience { return Audience{} }

// Only is the named actors, whether they are seated now or join later.
func Only(actors ...Actor) Audience { return Audience{actors: possibleNames(actors)} }

// Group is whoever is in one of the named groups at the time. See [Room.SetGroups].
func Group(names ...string) Audience { return Audience{groups: possibleNames(names)} }

// Or is those who are in either audience.
func (a Audience) Or(b Audience) Audience {
	if a.everyone || b.everyone {
		return Everyone()
	}
	return Audience{actors: possibleNames(slices.Concat(a.actors, b.actors)), groups: possibleNames(slices.Concat(a.groups, b.groups))}
}

// possibleNames sorts names, and drops those that no actor or group can have, which would match nobody.
func possibleNames[Name ~string](names []Name) (possible []string) {
	for _, name := range names {
		if limits.CheckText("name", string(name)) == nil {
			possible = append(possible, string(name))
		}
	}
	slices.Sort(possible)
	return slices.Compact(possible)
}

func (a Audience) equal(b Audience) bool {
	return a.everyone == b.everyone && slices.Equal(a.actors, b.actors) && slices.Equal(a.groups, b.groups)
}

func (a Audience) size() int { return entity.NamesSize(a.actors) + entity.NamesSize(a.groups) }

func (a Audience) wire() *roomdv1.Audience {
	if a.everyone {
		return nil
	}
	return &roomdv1.Audience{Actors: slices.Clone(a.actors), Groups: slices.Clone(a.groups)}
}

func audienceOf(stored *roomdv1.Audience) Audience {
	return Audience{stored == nil, slices.Sorted(slices.Values(stored.GetActors())), slices.Sorted(slices.Values(stored.GetGroups()))}
}
