// Package stores tests real processes on stores that are wrong, full or damaged.
package stores

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
