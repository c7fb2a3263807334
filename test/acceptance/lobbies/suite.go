// Package lobbies finds rooms as friends and lobbies do: by invite code, by key, in a live list, and as a party.
package lobbies

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
