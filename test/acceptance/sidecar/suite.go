// Package sidecar tests `hostagent bind` with a real server as its child.
package sidecar

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
