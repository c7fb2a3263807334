package main

import (
	"io"
	"net"
	"strings"
	"testing"
)

func TestABusyPortIsNamed(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer busy.Close()
	err = run(t.Context(), busy.Addr().(*net.TCPAddr).Port, io.Discard)
	if err == nil || !strings.Contains(err.Error(), busy.Addr().String()) || !strings.Contains(err.Error(), "-port") {
		t.Errorf("got %v, want the address and the flag", err)
	}
}

func TestRunningOutsideTheRepositoryIsExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := run(t.Context(), 0, io.Discard); err == nil || !strings.Contains(err.Error(), "inside the repository") {
		t.Errorf("got %v, want the fix", err)
	}
}
