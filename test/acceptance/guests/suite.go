// Package guests plays as guests, and holds routers to their limits per address.
package guests

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
