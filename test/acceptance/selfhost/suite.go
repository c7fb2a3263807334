// Package selfhost tests dedicated servers and master clients, with real processes.
package selfhost

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
