// Package lockstep tests hosted rollback matches on a cluster of real processes.
package lockstep
