package embedded

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// walSegment is the size of each file of etcd's WAL. It keeps two, which would be 64 MB each.
const walSegment = 8 << 20

func init() { wal.SegmentSizeBytes = walSegment }

// Etcd is a running etcd.
type Etcd struct {
	dir    string
	server *embed.Etcd
	grpc   chan *grpc.Server
	closed sync.Once

	replicated bool
	admitting  sync.Mutex

	full     atomic.Bool // set by Repair while the disk is
	reserved int64       // the bytes of disk that Repair has secured for the database
}

// StartEtcd starts etcd with its data in dir, and returns once it serves.
// addr is on loopback, or a Unix socket. An empty one, or port 0, picks a free port.
func StartEtcd(dir, addr string) (*Etcd, error) { return startEtcd(dir, addr, nil) }

func startEtcd(dir, addr string, guard *Guard) (*Etcd, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), startTimeout, fmt.Errorf("not ready after %s", startTimeout))
	defer cancel()
	e := &Etcd{dir: dir}
	if err := e.start(ctx, addr, guard.configureEtcd); err != nil {
		return nil, err
	}
	if err := guard.enableEtcdAuth(e.server.Server); err != nil {
		e.Close()
		return nil, fmt.Errorf("start etcd in %s: %w", dir, err)
	}
	return e, nil
}

// start returns once etcd serves, or when ctx ends.
func (e *Etcd) start(ctx context.Context, addr string, configure func(*embed.Config)) error {
	listen, err := Loopback(addr)
	config := etcdConfig(e.dir, listen.String())
	if path, ok := secure.Socket(addr); ok {
		config.ListenClientUrls[0] = url.URL{Scheme: "unix", Path: path}
	} else if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	if err := prepareEtcd(e.dir); err != nil {
		return fmt.Errorf("start etcd in %s: %w", e.dir, err)
	}
	// A lone node has no follower to catch up, and so needs no log older than its last snapshot.
	config.SnapshotCount, config.SnapshotCatchUpEntries, config.MaxWalFiles, config.MaxSnapFiles = 500, 10, 1, 1
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(lastWords{alone: !e.replicated}.logger())
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(e.refuseWhileFull)}
	configure(config)
	e.grpc = make(chan *grpc.Server, 1)
	config.ServiceRegister = func(server *grpc.Server) { e.grpc <- server }
	if e.server, err = embed.StartEtcd(config); err != nil {
		return fmt.Errorf("start etcd in %s: %w", e.dir, err)
	}
	starting, started := context.WithCancel(ctx)
	defer started()
	overtaken := make(chan struct{})
	if !e.replicated {
		go e.campaign(starting)
	} else if !HasEtcd(e.dir) {
		go e.watchJoin(starting, overtaken)
	}
	select {
	case <-e.server.Server.ReadyNotify():
		if err = keepEtcd(e.dir); err == nil {
			e.setAlarm(ctx, false) // the last run may have ended on a full disk
			return nil
		}
	case <-overtaken:
		err = errOvertaken
	case <-e.server.Server.StopNotify():
		err = errStoppedStarting
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	e.server.Server.HardStop()
	e.Close()
	return fmt.Errorf("start etcd in %s: %w", e.dir, err)
}

var errStoppedStarting = errors.New("it stopped while starting")

// campaign has a starting node elect itself, which it would otherwise do only after its time-out.
func (e *Etcd) campaign(ctx context.Context) {
	const retry = 10 * time.Millisecond // it ignores this until it has applied its own membership
	s := e.server.Server
	for id := uint64(s.MemberID()); s.Lead() == 0 && task.Sleep(ctx, retry); {
		_ = s.Process(ctx, &raftpb.Message{Type: raftpb.MsgTimeoutNow.Enum(), From: &id, To: &id}) // the time-out remains
	}
}

func etcdConfig(dir, addr string) *embed.Config {
	config := embed.NewConfig()
	config.Dir = dir
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: addr}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	// A lone node has no peers. Its advertised peer URL only names it in the data.
	config.ListenPeerUrls = nil
	// A lone node cannot lose an election, so a short time-out costs nothing, and makes
	// the least lease 1 s. A shorter tick would cost CPU for as long as it runs.
	config.TickMs, config.ElectionMs = 100, 500
	config.BackendBatchInterval = time.Second // a write is durable once it is in the WAL
	config.EnableGRPCGateway = false
	config.CORS = nil
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModePeriodic, "1m"
	return config
}

// Addr is the address that clients dial.
func (e *Etcd) Addr() string { return secure.Address(e.server.Clients[0].Addr()) }

// Close stops etcd and cuts its clients off. It may be called again.
func (e *Etcd) Close() {
	e.closed.Do(func() {
		// etcd's own Close would wait over 5 s for open watches to end.
		select {
		case server := <-e.grpc:
			server.Stop()
		default:
		}
		if e.replicated {
			e.server.Server.HardStop() // Close would spend 6 s on passing the lead to a replica that has stopped too
		}
		e.server.Close()
	})
}
