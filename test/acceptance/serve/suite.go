// Package serve tests `roomd serve` with games in Go. Package install has its tests that need Node, pebble or a browser.
package serve

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
