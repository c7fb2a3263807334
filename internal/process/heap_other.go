//go:build !linux

package process

func dropPages([]byte) {}
