// Package backends checks rooms' calls to named backends, and the commands that manage those.
package backends

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
