package presence

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

const ledgerKey = root + "stores/nats"

// UpdateLedger reads what etcd remembers of JetStream, and swaps it if edit
// changes it. Edit may run again. While the ledger names no store, hasRooms reports
// whether any room has a record: a cluster that has one is not new.
func (s *Store) UpdateLedger(ctx context.Context, edit func(*clusterpb.Ledger)) (_ *clusterpb.Ledger, hasRooms bool, _ error) {
	for {
		resp, err := s.txn(ctx, []clientv3.Cmp{absent(ledgerKey)},
			[]clientv3.Op{clientv3.OpGet(key(roomsDir, ""), clientv3.WithPrefix(), clientv3.WithCountOnly())}, clientv3.OpGet(ledgerKey))
		if err != nil {
			return nil, false, err
		}
		stored, revision, got := new(clusterpb.Ledger), int64(0), resp.Responses[0].GetResponseRange()
		if hasRooms = resp.Succeeded && got.GetCount() > 0; !resp.Succeeded {
			if err := decodeLedger(got.GetKvs()[0].Value, stored); err != nil {
				return nil, false, fmt.Errorf("read %s: %w", ledgerKey, err)
			}
			revision = got.GetKvs()[0].ModRevision
		}
		next := proto.CloneOf(stored)
		if edit(next); proto.Equal(next, stored) {
			return next, hasRooms, nil
		}
		resp, err = s.txn(ctx, []clientv3.Cmp{unchanged(ledgerKey, revision)}, []clientv3.Op{clientv3.OpPut(ledgerKey, encodeLedger(next))})
		if err != nil || resp.Succeeded {
			return next, hasRooms, err
		}
	}
}

// manyStreamsFormat marks a ledger of several streams. A release that knows only the first cannot
// read it, and so does not start: it would find no log for a room of any other.
const manyStreamsFormat = 2

func encodeLedger(ledger *clusterpb.Ledger) string {
	data := []byte(encode(ledger))
	if len(ledger.GetLater()) > 0 {
		data[0] = manyStreamsFormat
	}
	return string(data)
}

func decodeLedger(data []byte, ledger *clusterpb.Ledger) error {
	if len(data) > 0 && data[0] == manyStreamsFormat {
		return proto.Unmarshal(data[1:], ledger)
	}
	return decode(data, ledger)
}

// OneStreamOnly names the hosts, and counts the routers, that hold a lease and know only the first stream of logs.
func (s *Store) OneStreamOnly(ctx context.Context) (names []string, _ error) {
	var reads []clientv3.Op
	for _, dir := range []string{hostsDir, leasesDir, routersDir} {
		reads = append(reads, clientv3.OpGet(key(dir, ""), clientv3.WithPrefix()))
	}
	resp, err := s.txn(ctx, nil, reads)
	if err != nil {
		return nil, fmt.Errorf("look for routers and hosts of earlier releases: %w", err)
	}
	leased := map[string]bool{}
	for _, kv := range resp.Responses[1].GetResponseRange().GetKvs() {
		leased[string(kv.Key)] = true
	}
	for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
		if host := new(clusterpb.HostRecord); decode(kv.Value, host) == nil && !host.GetManyStreams() && leased[key(leasesDir, host.GetRef().GetName())] {
			names = append(names, host.GetRef().GetName())
		}
	}
	outdated, routers := 0, resp.Responses[2].GetResponseRange().GetKvs()
	for _, kv := range routers {
		if router := new(clusterpb.RouterRecord); decode(kv.Value, router) == nil && !router.GetManyStreams() {
			outdated++
		}
	}
	if outdated > 0 {
		names = append(names, fmt.Sprintf("%d of %d routers", outdated, len(routers)))
	}
	return names, nil
}
