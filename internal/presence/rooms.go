package presence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Room is a room's record and roster. Neither is ever changed in place.
type Room struct {
	Record *clusterpb.RoomRecord
	// Revision is the record's, against which a swap compares.
	Revision int64
	Roster   *clusterpb.Roster
}

// ID is the room's id.
func (r *Room) ID() string { return r.Record.GetSpec().GetId() }

// Closed reports whether the room is closed.
func (r *Room) Closed() bool { return r.Record.GetPhase() == roomdv1.Phase_PHASE_CLOSED }

// Gate keeps routers that find no room for the same filter from each creating one.
type Gate struct {
	Filter *roomdv1.RoomFilter
	// Revision is that of the cache in which the router looked.
	Revision int64
}

// key spreads filters over 256 gates, so that they cannot add keys without bound.
func (g *Gate) key() string {
	parts := []string{g.Filter.GetType()}
	for _, name := range slices.Sorted(maps.Keys(g.Filter.GetProperties())) {
		parts = append(parts, name, g.Filter.GetProperties()[name])
	}
	return key(gatesDir, hashed(parts...)[:2])
}

// Reasons for which Create stores nothing.
var (
	ErrKeyTaken  = errors.New("an open room has that key")
	ErrRepeated  = errors.New("the request has already created a room")
	ErrOvertaken = errors.New("another room was created for the filter")
)

func requestKey(creator, requestID string) string {
	return key(requestsDir, hashed(creator, requestID))
}

// Create stores a new room, if gate is nil or nothing has passed it since. It
// returns the id of the room, or of the one in its way with the reason, and
// the revision that shows it. After any other error the outcome is unknown.
func (s *Store) Create(ctx context.Context, record *clusterpb.RoomRecord, roster *clusterpb.Roster, gate *Gate) (id string, revision int64, err error) {
	spec := record.GetSpec()
	when := []clientv3.Cmp{absent(key(roomsDir, spec.GetId())), absent(restoreKey)}
	then := []clientv3.Op{clientv3.OpPut(key(roomsDir, spec.GetId()), encode(record))}
	var otherwise []clientv3.Op
	var reasons []error
	claim := func(key string, free clientv3.Cmp, reason error) {
		when = append(when, free)
		then = append(then, clientv3.OpPut(key, encode(&clusterpb.Pointer{To: spec.GetId()})))
		otherwise, reasons = append(otherwise, clientv3.OpGet(key)), append(reasons, reason)
	}
	if spec.GetRequestId() != "" {
		k := requestKey(spec.GetCreator(), spec.GetRequestId())
		claim(k, absent(k), ErrRepeated)
	}
	if record.GetPhase() != roomdv1.Phase_PHASE_CLOSED {
		then = append(then, clientv3.OpPut(key(rostersDir, spec.GetId()), encode(roster)))
		if spec.GetKey() != "" {
			k := key(keysDir, hashed(spec.GetKey()))
			claim(k, absent(k), ErrKeyTaken)
		}
	}
	if gate != nil {
		claim(gate.key(), clientv3.Compare(clientv3.ModRevision(gate.key()), "<", gate.Revision+1), ErrOvertaken)
	}
	resp, revision, err := s.creations.do(ctx, s, when, then, otherwise)
	if err != nil {
		return "", 0, fmt.Errorf("record room %s: %w", spec.GetId(), err)
	}
	if resp.Succeeded {
		return spec.GetId(), revision, nil
	}
	for i, got := range resp.Responses {
		if kvs := got.GetResponseRange().GetKvs(); len(kvs) > 0 {
			kv, pointer := kvs[0], new(clusterpb.Pointer)
			if err := decode(kv.Value, pointer); err != nil {
				return "", 0, fmt.Errorf("read %s: %w", kv.Key, err)
			}
			return pointer.GetTo(), kv.ModRevision, reasons[i]
		}
	}
	return "", 0, fmt.Errorf("record room %s: it has a record already, or a restore has begun", spec.GetId())
}

// Write is one change to a room. It is made only if the room's record is
// still the one in Room.
type Write struct {
	Room *Room
	// Any of these may be set.
	Record *clusterpb.RoomRecord
	Roster *clusterpb.Roster
	Remove bool
}

func (w Write) op() (op clientv3.Op, size int) {
	id, spec := w.Room.ID(), w.Room.Record.GetSpec()
	var ops []clientv3.Op
	put := func(dir, value string) {
		ops, size = append(ops, clientv3.OpPut(key(dir, id), value)), size+len(value)
	}
	if w.Record != nil {
		put(roomsDir, encode(w.Record))
	}
	switch {
	case w.Remove:
		ops = append(ops, clientv3.OpDelete(key(roomsDir, id)), clientv3.OpDelete(key(rostersDir, id)))
		if spec.GetRequestId() != "" {
			ops = append(ops, clientv3.OpDelete(requestKey(spec.GetCreator(), spec.GetRequestId())))
		}
	case w.Record.GetPhase() == roomdv1.Phase_PHASE_CLOSED && !w.Room.Closed():
		put(rostersDir, encode(&clusterpb.Roster{Properties: cmp.Or(w.Roster, w.Room.Roster).GetProperties()}))
		if spec.GetKey() != "" {
			ops = append(ops, clientv3.OpDelete(key(keysDir, hashed(spec.GetKey()))))
		}
	case w.Roster != nil:
		put(rostersDir, encode(w.Roster))
	}
	return clientv3.OpTxn([]clientv3.Cmp{unchanged(key(roomsDir, id), w.Room.Revision)}, ops, nil), size
}

// etcd takes 128 operations and 1.5 MiB in a transaction, nested ones included.
const (
	batchWrites = 100
	batchBytes  = 512 << 10
)

// Commit makes the writes, for different rooms, in as few transactions as it
// can. Each succeeds or fails by itself. It returns the revision that shows
// the last success, or 0 if there was none.
func (s *Store) Commit(ctx context.Context, writes []Write) (revision int64, err error) {
	for len(writes) > 0 {
		var ops []clientv3.Op
		moves := false
		for size := 0; len(writes) > 0 && len(ops) < batchWrites && size < batchBytes; writes = writes[1:] {
			op, n := writes[0].op()
			ops, size = append(ops, op), size+n
			moves = moves || writes[0].Record.GetEpoch() > writes[0].Room.Record.GetEpoch()
		}
		var resp *clientv3.TxnResponse
		if moves {
			resp, err = s.swap(ctx, nil, ops)
		} else {
			resp, err = s.txn(ctx, nil, ops)
		}
		if err != nil {
			return revision, fmt.Errorf("update %d rooms: %w", len(ops), err)
		}
		for _, result := range resp.Responses {
			if result.GetResponseTxn().GetSucceeded() {
				revision = resp.Header.Revision
			}
		}
	}
	return revision, nil
}
