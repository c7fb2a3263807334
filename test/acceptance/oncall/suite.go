// Package oncall tests the commands of whoever is on call, with real processes:
// drain, undrain, rooms inspect, rooms export, recover, backup and restore.
package oncall

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
