package sim

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
)

const etcdName = "etcd"

// etcd is a model of the part of etcd that presence uses: transactions, leases and watches.
type etcd struct {
	*world
	revision  int64
	keys      map[string]*mvccpb.KeyValue
	changes   [][]*mvccpb.Event // by revision, from 2
	pending   []*mvccpb.Event
	leases    []*lease // by id, from 1
	watches   []*watch
	downUntil time.Duration
}

type lease struct {
	ttl, ends time.Duration
	over      bool
}

func (e *etcd) header() *pb.ResponseHeader { return &pb.ResponseHeader{Revision: e.revision} }

func (e *etcd) get(req *pb.RangeRequest) *pb.RangeResponse {
	resp := &pb.RangeResponse{Header: e.header()}
	if kv := e.keys[string(req.Key)]; kv != nil && req.RangeEnd == nil {
		resp.Kvs = []*mvccpb.KeyValue{kv}
	} else if req.RangeEnd != nil {
		for _, key := range slices.Sorted(maps.Keys(e.keys)) {
			if key >= string(req.Key) && key < string(req.RangeEnd) {
				resp.Kvs = append(resp.Kvs, e.keys[key])
			}
		}
	}
	return resp
}

func (e *etcd) holds(c *pb.Compare) bool {
	kv, order := e.keys[string(c.Key)], 0
	switch c.Target {
	case pb.Compare_CREATE:
		order = cmp.Compare(kv.GetCreateRevision(), c.GetCreateRevision())
	case pb.Compare_MOD:
		order = cmp.Compare(kv.GetModRevision(), c.GetModRevision())
	case pb.Compare_VALUE:
		if kv == nil {
			return false
		}
		order = bytes.Compare(kv.Value, c.GetValue())
	default:
		panic("the model of etcd cannot compare " + c.Target.String())
	}
	return map[pb.Compare_CompareResult]bool{
		pb.Compare_EQUAL: order == 0, pb.Compare_NOT_EQUAL: order != 0, pb.Compare_LESS: order < 0, pb.Compare_GREATER: order > 0,
	}[c.Result]
}

// txn decides every comparison, nested ones too, before it changes anything. It
// returns nil, and changes nothing, if a put names a lease that is over.
func (e *etcd) txn(req *pb.TxnRequest) *pb.TxnResponse {
	var steps []func()
	resp, valid := e.plan(req, &steps)
	if !valid {
		return nil
	}
	for _, step := range steps {
		step()
	}
	e.commit()
	resp.Header = e.header()
	return resp
}

func (e *etcd) plan(req *pb.TxnRequest, steps *[]func()) (resp *pb.TxnResponse, valid bool) {
	resp, valid = &pb.TxnResponse{Succeeded: !slices.ContainsFunc(req.Compare, func(c *pb.Compare) bool { return !e.holds(c) })}, true
	ops := req.Failure
	if resp.Succeeded {
		ops = req.Success
	}
	for _, op := range ops {
		result := new(pb.ResponseOp)
		resp.Responses = append(resp.Responses, result)
		switch op := op.Request.(type) {
		case *pb.RequestOp_RequestTxn:
			nested, ok := e.plan(op.RequestTxn, steps)
			result.Response, valid = &pb.ResponseOp_ResponseTxn{ResponseTxn: nested}, valid && ok
		case *pb.RequestOp_RequestRange:
			*steps = append(*steps, func() { result.Response = &pb.ResponseOp_ResponseRange{ResponseRange: e.get(op.RequestRange)} })
		case *pb.RequestOp_RequestPut:
			valid = valid && (op.RequestPut.Lease == 0 || !e.leases[op.RequestPut.Lease-1].over)
			*steps = append(*steps, func() { result.Response = &pb.ResponseOp_ResponsePut{ResponsePut: e.put(op.RequestPut)} })
		case *pb.RequestOp_RequestDeleteRange:
			*steps = append(*steps, func() {
				deleted := &pb.DeleteRangeResponse{Deleted: e.remove(string(op.RequestDeleteRange.Key))}
				result.Response = &pb.ResponseOp_ResponseDeleteRange{ResponseDeleteRange: deleted}
			})
		}
	}
	return resp, valid
}

func (e *etcd) put(req *pb.PutRequest) *pb.PutResponse {
	old, next := e.keys[string(req.Key)], e.revision+1
	kv := &mvccpb.KeyValue{Key: req.Key, Value: req.Value, Lease: req.Lease, ModRevision: next, CreateRevision: cmp.Or(old.GetCreateRevision(), next)}
	e.keys[string(req.Key)], e.pending = kv, append(e.pending, &mvccpb.Event{Type: mvccpb.PUT, Kv: kv})
	if id, ok := strings.CutPrefix(string(req.Key), roomKeys); ok {
		record := e.record(id)
		e.history.Reported(etcdName, id, record.GetPhase(), record.GetEnding())
	}
	return &pb.PutResponse{PrevKv: old}
}

// Where presence keeps what the simulation looks at.
const (
	roomKeys      = "/roomd/rooms/"
	drainKeys     = "/roomd/drains/"
	supervisorKey = "/roomd/elected/supervisor"
)

func (e *etcd) decode(key string, m proto.Message) {
	if kv := e.keys[key]; kv != nil {
		if err := proto.Unmarshal(kv.Value[1:], m); err != nil {
			panic(err)
		}
	}
}

func (e *etcd) record(id string) *clusterpb.RoomRecord {
	record := new(clusterpb.RoomRecord)
	e.decode(roomKeys+id, record)
	return record
}

func (e *etcd) supervisor() string {
	name := new(clusterpb.Pointer)
	e.decode(supervisorKey, name)
	return name.GetTo()
}

func (e *etcd) remove(key string) int64 {
	if e.keys[key] == nil {
		return 0
	}
	delete(e.keys, key)
	e.pending = append(e.pending, &mvccpb.Event{Type: mvccpb.DELETE, Kv: &mvccpb.KeyValue{Key: []byte(key), ModRevision: e.revision + 1}})
	return 1
}

func (e *etcd) commit() {
	if len(e.pending) == 0 {
		return
	}
	e.revision++
	e.changes, e.pending = append(e.changes, e.pending), nil
	for _, w := range e.watches {
		w.catchUp()
	}
}

func (e *etcd) grant(ttl time.Duration) (id int64) {
	e.leases = append(e.leases, &lease{ttl: ttl, ends: e.now + ttl})
	id = int64(len(e.leases))
	e.expire(id)
	return id
}

// expire ends a lease once it is due. After an outage, every lease starts afresh.
func (e *etcd) expire(id int64) {
	l := e.leases[id-1]
	if due := max(l.ends, e.downUntil+l.ttl); e.now < due && !l.over {
		e.at(due, nil, func() { e.expire(id) })
	} else {
		e.revoke(id)
	}
}

func (e *etcd) revoke(id int64) {
	e.leases[id-1].over = true
	for _, key := range slices.Sorted(maps.Keys(e.keys)) {
		if e.keys[key].Lease == id {
			e.remove(key)
		}
	}
	e.commit()
}
