// Package harness tests the tools of the other tests: the proxy, the probe game and its checker.
package harness

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
