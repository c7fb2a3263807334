// Package binding tests the platform's side of the binding, with real routers
// and hosts, and a scripted authority that uses no SDK.
package binding

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
