package probe

import (
	"encoding/json"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/test/cluster"
)

// MeterVariable names the address, in a host's environment, at which it runs ServeMeter.
const MeterVariable = "PROBE_METER"

// ServeMeter answers each request with the bytes that are live on this process's heap.
func ServeMeter(addr string) error {
	server := http.Server{Addr: addr, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		runtime.GC()
		runtime.GC() // pools give their contents up at the second
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		_ = json.NewEncoder(w).Encode(stats.HeapAlloc)
	})}
	return server.ListenAndServe()
}

// MeteredHost is Host, with a function that measures the host's live heap in bytes.
func MeteredHost(t testing.TB) (spec cluster.Spec, heap func() int64) {
	t.Helper()
	addr := cluster.Must(embedded.FreeAddr("127.0.0.1"))(t)
	spec = Host(t)
	spec.Env = []string{MeterVariable + "=" + addr}
	return spec, func() (bytes int64) {
		t.Helper()
		req := cluster.Must(http.NewRequestWithContext(Context(t), http.MethodGet, "http://"+addr, nil))(t)
		resp, err := http.DefaultClient.Do(req)
		cluster.Check(t, err)
		defer resp.Body.Close()
		cluster.Check(t, json.NewDecoder(resp.Body).Decode(&bytes))
		return bytes
	}
}
