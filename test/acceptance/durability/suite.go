// Package durability tests, with real processes, that nothing which a player
// saw in a `seen` room is lost, and that backends can rely on events and commands.
package durability

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
