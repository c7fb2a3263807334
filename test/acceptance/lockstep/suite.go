// Package lockstep tests hosted rollback matches on a cluster of real processes.
package lockstep

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
