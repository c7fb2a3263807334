// Package dev tests how `roomd dev`, routers and hosts start and stop.
package dev

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
