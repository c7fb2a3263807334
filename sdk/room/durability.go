package room

// Durability is that of the room's type. A game whose promises rest on Seen can
// refuse any other in Hooks.Created.
func (r *Room) Durability() Durability {
	if r.seen {
		return Seen
	}
	return Snapshot
}
