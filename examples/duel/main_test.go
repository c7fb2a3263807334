package main

import (
	"io"
	"net"
	"strings"
	"testing"
	"testing/fstest"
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

func TestThePolicyAllowsOnlyThePagesOwnScript(t *testing.T) {
	policy, err := contentPolicy(fstest.MapFS{"index.html": {Data: []byte(`<p><script type="module">hello</script>`)}})
	want := "default-src 'self'; script-src 'self' 'sha256-LPJNul+wow4m6DsqxbninhsWHlwfp0JecwQzYpOLmCQ=' 'wasm-unsafe-eval'"
	if err != nil || policy != want {
		t.Errorf("got %q, %v", policy, err)
	}
}

func TestRunningOutsideTheRepositoryIsExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := run(t.Context(), 0, io.Discard); err == nil || !strings.Contains(err.Error(), "inside the repository") {
		t.Errorf("got %v, want the fix", err)
	}
}
