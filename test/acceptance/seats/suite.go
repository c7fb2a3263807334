// Package seats checks rooms and seats against real processes, while
// connections drop, calls race and clients fall behind.
package seats

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
