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

// Backends returns the named backends by name, as cached.
func (c *Cache) Backends() map[string]*clusterpb.Webhook {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.index.backends)
}

// FindBackend returns a named backend, or nil if etcd itself has none of that name.
func (c *Cache) FindBackend(ctx context.Context, name string) (*clusterpb.Webhook, error) {
	if backend, err := c.backend(name); backend != nil || err != nil {
		return backend, err
	}
	if err := c.catchUp(ctx, key(backendsDir, name)); err != nil {
		return nil, fmt.Errorf("look for backend %s: %w", name, err)
	}
	return c.backend(name)
}

func (c *Cache) backend(name string) (*clusterpb.Webhook, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.index.backends[name], c.index.unreadable[key(backendsDir, name)]
}

// Endpoints is a folder of the URLs that operators have named.
type Endpoints struct {
	store *Store
	dir   string
	// Noun is what operators call one of them.
	Noun string
}

// Webhooks are the endpoints that get events.
func (s *Store) Webhooks() Endpoints { return Endpoints{s, webhooksDir, "webhook"} }

// Backends are the endpoints that games call.
func (s *Store) Backends() Endpoints { return Endpoints{s, backendsDir, "backend"} }

// List reads every endpoint from etcd, in order of name.
func (e Endpoints) List(ctx context.Context) ([]*clusterpb.Webhook, error) {
	resp, err := e.store.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(key(e.dir, ""), clientv3.WithPrefix())})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", e.Noun, err)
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

// Change stores what change makes of an endpoint's record, and returns that. Nil is an
// endpoint that does not exist. Change may edit its argument, and runs again if another write
// comes first. If it alters nothing, nothing is written. Its error is returned as it is.
func (e Endpoints) Change(ctx context.Context, name string, change func(*clusterpb.Webhook) (*clusterpb.Webhook, error)) (*clusterpb.Webhook, error) {
	k := key(e.dir, name)
	for {
		resp, err := e.store.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(k)})
		if err != nil {
			return nil, fmt.Errorf("read %s %s: %w", e.Noun, name, err)
		}
		var old *clusterpb.Webhook
		var revision int64
		for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
			old, revision = new(clusterpb.Webhook), kv.ModRevision
			if err := decode(kv.Value, old); err != nil {
				return nil, fmt.Errorf("read %s %s: %w", e.Noun, name, err)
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
		if resp, err = e.store.txn(ctx, []clientv3.Cmp{unchanged(k, revision)}, []clientv3.Op{op}); err != nil {
			return nil, fmt.Errorf("record %s %s: %w", e.Noun, name, err)
		}
		if resp.Succeeded {
			return next, nil
		}
	}
}
