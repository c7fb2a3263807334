// Package load tests `roomd load` against a real cluster.
package load

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
