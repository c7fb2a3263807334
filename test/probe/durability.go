package probe

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/stores"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/cluster"
)

// DurabilitySeen is the Option that sets durability to seen.
func DurabilitySeen(t *roomdv1.RoomType) { t.Durability = roomdv1.Durability_DURABILITY_SEEN }

// Pay emits a Payout, and answers with it. A backend may send it too.
type Pay struct{}

// PayoutName names the events of Pay.
const PayoutName = "payout"

// Payout is one Pay.
type Payout struct {
	// N counts the room's payouts from 1.
	N uint64
	// Mark is random, so no two histories share it.
	Mark string
}

func (Pay) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	const id = "payouts"
	ledger, ok := ledgers.Get(r, id)
	if !ok {
		ledger = ledgers.SpawnFor(r, id, Ledger{}, room.Nobody())
	}
	ledger.Applied++
	payout := Payout{N: ledger.Applied, Mark: rand.Text()}
	r.Emit(PayoutName, payout)
	return payout, nil
}

// Save asks for a write now.
type Save struct{}

func (Save) apply(_ *game, r *room.Room, _ room.Actor) (any, error) {
	r.SaveNow()
	return nil, nil
}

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
	addr := cluster.Must(stores.FreeAddr("127.0.0.1"))(t)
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
