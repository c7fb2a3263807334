// Package limits holds real routers and hosts to docs/limits.md.
package limits

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
