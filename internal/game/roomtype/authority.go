package roomtype

import (
	"slices"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Delegated reports whether rooms of a type are run through the binding, by a
// dedicated server or a player.
func Delegated(t *roomdv1.RoomType) bool {
	return t.GetAuthority() == roomdv1.Authority_AUTHORITY_EXTERNAL || PlayerRun(t)
}

// PlayerRun reports whether rooms of a type are run by one of their players.
func PlayerRun(t *roomdv1.RoomType) bool {
	return t.GetAuthority() == roomdv1.Authority_AUTHORITY_PLAYER
}

// Granted reports whether the types that a token lists include the named one.
func Granted(types []string, name string) bool {
	return slices.Contains(types, name) || slices.Contains(types, "*")
}
