package presence

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Supervisor reads the name of the router that is elected, which is "" if none is.
func (s *Store) Supervisor(ctx context.Context) (string, error) {
	resp, err := s.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(supervisorKey)})
	if err != nil {
		return "", fmt.Errorf("find the supervisor: %w", err)
	}
	holder := new(clusterpb.Pointer)
	for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
		err = decode(kv.Value, holder)
	}
	return holder.GetTo(), err
}
