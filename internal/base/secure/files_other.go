//go:build !linux && !darwin

package secure

func shortOfFiles() (short bool, limit uint64) { return false, 0 }
