// Package durability tests, with real processes, that nothing which a player
// saw in a `seen` room is lost, and that backends can rely on events and commands.
package durability
