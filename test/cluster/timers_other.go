//go:build !linux

package cluster

func groupTimers() {}
