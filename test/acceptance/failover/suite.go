// Package failover tests who owns a room, with real processes: hosts and
// routers are killed and frozen, stores stop, and games fail.
package failover

// Suite has this package's tests as its methods. Package acceptance runs them.
var Suite suite

type suite struct{}
