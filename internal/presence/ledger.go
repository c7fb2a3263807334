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
			if err := decode(got.GetKvs()[0].Value, stored); err != nil {
				return nil, false, fmt.Errorf("read %s: %w", ledgerKey, err)
			}
			revision = got.GetKvs()[0].ModRevision
		}
		next := proto.CloneOf(stored)
		if edit(next); proto.Equal(next, stored) {
			return next, hasRooms, nil
		}
		resp, err = s.txn(ctx, []clientv3.Cmp{unchanged(ledgerKey, revision)}, []clientv3.Op{clientv3.OpPut(ledgerKey, encode(next))})
		if err != nil || resp.Succeeded {
			return next, hasRooms, err
		}
	}
}
