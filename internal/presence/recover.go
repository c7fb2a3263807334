package presence

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Survey is what etcd holds at one moment.
type Survey struct {
	Rooms map[string]*Room
	// Unreadable holds, by room id, why a record cannot be read.
	Unreadable map[string]error
	// Types holds the room types that operators applied.
	Types       map[string]*roomdv1.RoomType
	Deployments deployment.All
	Webhooks    map[string]*clusterpb.Webhook
	Backends    map[string]*clusterpb.Webhook
	// UnreadableDeclarations holds why each other record that an operator made cannot be read.
	UnreadableDeclarations []error
	// Restoring is whether a restore is unfinished, and Loaded the checksum of its file once all of that is stored.
	Restoring bool
	Loaded    string
}

// Survey reads all of presence once.
func (s *Store) Survey(ctx context.Context) (Survey, error) {
	cache := s.NewCache(slog.New(slog.DiscardHandler), func(Change) {})
	if err := cache.list(ctx); err != nil {
		return Survey{}, fmt.Errorf("read the rooms' records: %w", err)
	}
	x := cache.index
	survey := Survey{
		Rooms: x.rooms, Unreadable: map[string]error{}, Types: x.types, Deployments: x.deployments, Webhooks: x.webhooks, Backends: x.backends,
		Restoring: x.restore != nil, Loaded: x.restore.GetTo(),
	}
	for k, err := range x.unreadable {
		switch dir, name, _ := strings.Cut(strings.TrimPrefix(k, root), "/"); dir {
		case roomsDir:
			survey.Unreadable[name] = err
		case typesDir, deploymentsDir, webhooksDir, backendsDir:
			survey.UnreadableDeclarations = append(survey.UnreadableDeclarations, err)
		}
	}
	return survey, nil
}

// Record reads a room's record from etcd itself. It is nil if there is none.
func (s *Store) Record(ctx context.Context, id string) (*clusterpb.RoomRecord, error) {
	resp, err := s.txn(ctx, nil, []clientv3.Op{clientv3.OpGet(key(roomsDir, id))})
	if err != nil {
		return nil, fmt.Errorf("read the record of room %s: %w", id, err)
	}
	kvs := resp.Responses[0].GetResponseRange().GetKvs()
	if len(kvs) == 0 {
		return nil, nil
	}
	record := new(clusterpb.RoomRecord)
	if err := decode(kvs[0].Value, record); err != nil {
		return nil, fmt.Errorf("read the record of room %s: %w", id, err)
	}
	return record, nil
}

// Routers counts the routers that hold a lease.
func (s *Store) Routers(ctx context.Context) (int, error) {
	resp, err := s.txn(ctx, nil, []clientv3.Op{
		clientv3.OpGet(key(routersDir, ""), clientv3.WithPrefix(), clientv3.WithCountOnly()),
		clientv3.OpGet(supervisorKey, clientv3.WithCountOnly()),
	})
	if err != nil {
		return 0, fmt.Errorf("look for routers: %w", err)
	}
	return int(max(resp.Responses[0].GetResponseRange().GetCount(), resp.Responses[1].GetResponseRange().GetCount())), nil
}

// Replace puts next in the place of old, and moves the room's key and request
// id with it. A nil old is a room with no record, and a nil next removes the
// room. It fails if the record has changed since old was read.
func (s *Store) Replace(ctx context.Context, id string, old, next *Room) error {
	here := encode(&clusterpb.Pointer{To: id})
	revision, stale := int64(0), map[string]bool{}
	if old != nil {
		revision, stale = old.Revision, old.pointers()
	}
	ops := []clientv3.Op{clientv3.OpDelete(key(roomsDir, id)), clientv3.OpDelete(key(rostersDir, id))}
	if next != nil {
		ops = []clientv3.Op{clientv3.OpPut(key(roomsDir, id), encode(next.Record)), clientv3.OpPut(key(rostersDir, id), encode(next.Roster))}
		for pointer := range next.pointers() {
			ops = append(ops, clientv3.OpPut(pointer, here))
			delete(stale, pointer)
		}
	}
	for pointer := range stale {
		// Another room may have been given it meanwhile.
		ops = append(ops, clientv3.OpTxn(
			[]clientv3.Cmp{clientv3.Compare(clientv3.Value(pointer), "=", here)}, []clientv3.Op{clientv3.OpDelete(pointer)}, nil))
	}
	resp, err := s.txn(ctx, []clientv3.Cmp{unchanged(key(roomsDir, id), revision)}, ops)
	switch {
	case err != nil:
		return fmt.Errorf("rewrite the record of room %s: %w", id, err)
	case !resp.Succeeded:
		return fmt.Errorf("rewrite the record of room %s: something else has just changed it", id)
	}
	return nil
}

// pointers is the set of keys that should name the room.
func (r *Room) pointers() map[string]bool {
	spec, keys := r.Record.GetSpec(), map[string]bool{}
	if spec.GetRequestId() != "" {
		keys[requestKey(spec.GetCreator(), spec.GetRequestId())] = true
	}
	if spec.GetKey() != "" && r.Record.GetPhase() != roomdv1.Phase_PHASE_CLOSED {
		keys[key(keysDir, hashed(spec.GetKey()))] = true
	}
	return keys
}
