// Package scenarios holds the Go and TypeScript runtimes to the same behaviour.
//
// One scripted game is written twice, here and in sdk/game/test/scripted.ts. Each
// scenario in testdata/scenarios runs three ways: with the Go game on the room
// runtime, with the TypeScript game in Node on the same runtime (tag tools), and
// with the TypeScript game in its test kit (npm run check, in sdk/game).
//
// A scenario has a name, steps, and changes to the room type in testdata/type.yaml.
// A step may act, with the key do, and its other keys say what must then be so.
// Unless it gives an error or faults, there must be none. An error is matched in
// part, and all else in full. A room is created with no options, unless the first
// step creates or loads one. A step is about that room, unless its key in gives the id of
// another. The verbs and keys are in run_test.go and cluster_test.go.
//
// The game does what a script says: a list of operations, which are in game_test.go,
// ships_test.go and requests_test.go. Commands, inputs and the room's parameters are scripts,
// and the operation "on" gives one to a hook. In a script's text, $actor is the hook's
// actor, $i is the count of a repeat, and $ with a number is that many bytes of
// filler.
package scenarios
