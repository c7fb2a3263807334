// Package deploy tests drains, versions and rolling deploys with real processes.
package deploy

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
