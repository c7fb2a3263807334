// Package api checks the command line and the gRPC API against real processes.
package api

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
