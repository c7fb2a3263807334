package sim

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// etcdConn is one process's connection to the model. Any call that it lacks panics.
type etcdConn struct {
	pb.KVClient
	clientv3.Lease
	clientv3.Watcher
	etcd *etcd
	from *process
}

func (e *etcd) client(from *process) *clientv3.Client {
	conn := etcdConn{etcd: e, from: from}
	return &clientv3.Client{KV: clientv3.NewKVFromKVClient(conn, nil), Lease: conn, Watcher: conn}
}

func (etcdConn) Close() error { return nil }

// roundTrip returns what serve gives, unless that is nil for a lease that is over.
func roundTrip[T any](ctx context.Context, c etcdConn, serve func() *T) (*T, error) {
	var resp *T
	switch err := c.etcd.call(ctx, c.from, etcdName, nil, func(bool) { resp = serve() }); {
	case err != nil:
		return nil, err
	case resp == nil:
		return nil, rpctypes.ErrLeaseNotFound
	}
	return resp, nil
}

func (c etcdConn) Range(ctx context.Context, req *pb.RangeRequest, _ ...grpc.CallOption) (*pb.RangeResponse, error) {
	return roundTrip(ctx, c, func() *pb.RangeResponse { return c.etcd.get(req) })
}

func (c etcdConn) Txn(ctx context.Context, req *pb.TxnRequest, _ ...grpc.CallOption) (*pb.TxnResponse, error) {
	return roundTrip(ctx, c, func() *pb.TxnResponse { return c.etcd.txn(req) })
}

func (c etcdConn) Grant(ctx context.Context, ttl int64) (*clientv3.LeaseGrantResponse, error) {
	return roundTrip(ctx, c, func() *clientv3.LeaseGrantResponse {
		return &clientv3.LeaseGrantResponse{ID: clientv3.LeaseID(c.etcd.grant(time.Duration(ttl) * time.Second))}
	})
}

func (c etcdConn) KeepAliveOnce(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseKeepAliveResponse, error) {
	return roundTrip(ctx, c, func() *clientv3.LeaseKeepAliveResponse {
		l := c.etcd.leases[id-1]
		if l.over {
			return nil
		}
		l.ends = c.etcd.now + l.ttl
		return new(clientv3.LeaseKeepAliveResponse)
	})
}

func (c etcdConn) Revoke(ctx context.Context, id clientv3.LeaseID) (*clientv3.LeaseRevokeResponse, error) {
	return roundTrip(ctx, c, func() *clientv3.LeaseRevokeResponse {
		c.etcd.revoke(int64(id))
		return new(clientv3.LeaseRevokeResponse)
	})
}

// watch follows every key.
type watch struct {
	etcdConn
	ctx    context.Context
	out    chan clientv3.WatchResponse
	next   int64 // the revision to send next
	lastAt time.Duration
	over   bool
}

func (c etcdConn) Watch(ctx context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	const backlog = 256
	w := &watch{etcdConn: c, ctx: ctx, out: make(chan clientv3.WatchResponse, backlog), next: clientv3.OpGet(key, options...).Rev()}
	c.etcd.watches = append(c.etcd.watches, w)
	w.catchUp()
	return w.out
}

func (w *watch) catchUp() {
	for ; w.next <= w.etcd.revision; w.next++ {
		w.send(clientv3.WatchResponse{Header: w.etcd.header(), Events: w.etcd.changes[w.next-2]})
	}
}

func (w *watch) send(resp clientv3.WatchResponse) {
	if w.over || w.from.dead || w.ctx.Err() != nil {
		return
	}
	w.over, w.lastAt = resp.Canceled, max(w.lastAt, w.etcd.arrival(w.etcd.route(etcdName, w.from.name), nil))
	w.etcd.at(w.lastAt, w.from, func() { w.out <- resp })
}
