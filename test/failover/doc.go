// Package failover tests who owns a room, with real processes: hosts and
// routers are killed and frozen, stores stop, and games fail.
package failover
