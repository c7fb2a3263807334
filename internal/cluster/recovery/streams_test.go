package recovery

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/snapshot"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestEveryStreamIsRecoveredAndALostOneOnlyWithConsent(t *testing.T) {
	f := newFixture(t)
	f.check(f.logs.Raise(t.Context(), 3))
	var ids []string
	for n := range logstream.UpTo(3) {
		ids = append(ids, n.NewID())
		f.log(spec(ids[n-1]), 5)
	}
	// Each run of the command connects anew.
	connect := func() {
		f.logs.Close()
		f.logs = cluster.Must(snapshot.Connect(t.Context(), []string{f.raw.ConnectedAddr()}, secure.Access{}, 1))(t)
		t.Cleanup(f.logs.Close)
	}
	ledger := func() *clusterpb.Ledger {
		ledger, _, err := f.store.UpdateLedger(t.Context(), func(*clusterpb.Ledger) {})
		f.check(err)
		return ledger
	}
	connect()
	f.run(Options{}, map[string]Action{ids[0]: Rebuilt, ids[1]: Rebuilt, ids[2]: Rebuilt})
	before := ledger()
	if snapshot.Pages(before) != 3 {
		t.Fatalf("the ledger is %v", before)
	}

	js := cluster.Must(jetstream.New(f.raw))(t)
	f.check(errors.Join(js.DeleteStream(t.Context(), "ROOMD_ROOMS"), js.DeleteStream(t.Context(), "ROOMD_ROOMS_3")))
	connect()
	if _, err := Run(t.Context(), f.store, f.logs, Options{Force: true}); !errors.Is(err, ErrWrongStore) || !strings.Contains(err.Error(), "ROOMD_ROOMS, ROOMD_ROOMS_3") {
		t.Fatalf("without consent: %v", err)
	}
	want := map[string]Action{ids[0]: Lost, ids[1]: Unchanged, ids[2]: Lost}
	f.run(Options{AcceptLoss: true, DryRun: true}, want)
	if _, err := js.Stream(t.Context(), "ROOMD_ROOMS_3"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Fatalf("after a dry run, the stream gives %v", err)
	}
	f.run(Options{AcceptLoss: true}, want)
	for n := range logstream.UpTo(3) {
		if page := snapshot.Page(ledger(), n); (page.GetIdentity() == snapshot.Page(before, n).GetIdentity()) != (n == 2) || (page.GetLosses() == 0) != (n == 2) {
			t.Errorf("stream %d is now %v", n, page)
		}
	}
	connect()
	f.run(Options{}, map[string]Action{ids[0]: Unchanged, ids[1]: Unchanged, ids[2]: Unchanged})
}
