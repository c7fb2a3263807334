package local

import (
	"net"
	"slices"
	"testing"
)

func TestEachInspectorGetsAFreePortOfItsOwn(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	addrs, err := inspectAddrs(taken.Addr().(*net.TCPAddr).Port, 2)
	if err != nil || len(addrs) != 2 || addrs[0] == addrs[1] || slices.Contains(addrs, taken.Addr().String()) {
		t.Errorf("with %s taken, got %v, %v", taken.Addr(), addrs, err)
	}
}
