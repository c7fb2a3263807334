package presence

import (
	"context"
	"fmt"
	"maps"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// Webhooks returns the endpoints by name, as cached.
func (c *Cache) Webhooks() map[string]*clusterpb.Webhook {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.index.webhooks)
}

// Webhooks reads every endpoint from etcd, in order of name.
func (s *Store) Webhooks(ctx context.Context) ([]*clusterpb.Webhook, error) {
	resp, err := s.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(key(webhooksDir, ""), clientv3.WithPrefix())})
	if err != nil {
		return nil, fmt.Errorf("list webhooks: %w", err)
	}
	var hooks []*clusterpb.Webhook
	for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
		hook := new(clusterpb.Webhook)
		if err := decode(kv.Value, hook); err != nil {
			return nil, fmt.Errorf("read %s: %w", kv.Key, err)
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// ChangeWebhook stores what change makes of an endpoint's record, and returns that. Nil is an
// endpoint that does not exist. Change may edit its argument, and runs again if another write
// comes first. If it alters nothing, nothing is written. Its error is returned as it is.
func (s *Store) ChangeWebhook(ctx context.Context, name string, change func(*clusterpb.Webhook) (*clusterpb.Webhook, error)) (*clusterpb.Webhook, error) {
	k := key(webhooksDir, name)
	for {
		resp, err := s.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(k)})
		if err != nil {
			return nil, fmt.Errorf("read webhook %s: %w", name, err)
		}
		var old *clusterpb.Webhook
		var revision int64
		for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
			old, revision = new(clusterpb.Webhook), kv.ModRevision
			if err := decode(kv.Value, old); err != nil {
				return nil, fmt.Errorf("read webhook %s: %w", name, err)
			}
		}
		next, err := change(proto.CloneOf(old))
		if err != nil || proto.Equal(old, next) {
			return next, err
		}
		op := clientv3.OpDelete(k)
		if next != nil {
			op = clientv3.OpPut(k, encode(next))
		}
		if resp, err = s.txn(ctx, []clientv3.Cmp{unchanged(k, revision)}, []clientv3.Op{op}); err != nil {
			return nil, fmt.Errorf("record webhook %s: %w", name, err)
		}
		if resp.Succeeded {
			return next, nil
		}
	}
}
