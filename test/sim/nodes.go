package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/engine"
	"github.com/roomd-dev/roomd/internal/host"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/router"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// node is a machine, and the latest run of the host or router on it.
type node struct {
	*process
	runs int
	ends []*end
	// stop is the last signal that the process takes.
	stop context.CancelFunc
	// downFor is how long it stays away once it has exited.
	downFor time.Duration

	host     *host.Agent
	router   *router.Router
	rooms    roomdv1.RoomServiceServer
	play     roomdv1.PlayServiceServer
	control  roomdv1.OperatorServiceServer
	backends roomdv1.BackendServiceServer
	serving  bool
}

// RegisterService implements grpc.ServiceRegistrar.
func (n *node) RegisterService(_ *grpc.ServiceDesc, service any) {
	switch service := service.(type) {
	case roomdv1.RoomServiceServer:
		n.rooms = service
	case roomdv1.PlayServiceServer:
		n.play = service
	case roomdv1.OperatorServiceServer:
		n.control = service
	case roomdv1.BackendServiceServer:
		n.backends = service
	}
}

var probeGame = []engine.Game{engine.Of(probe.Game(false)), engine.Of(probe.WorldGame()), engine.Of(queue.Game())}

// boot starts a new run on a machine.
func (w *world) boot(n *node, name string, isHost bool) {
	*n = node{process: w.newProcess(name), runs: n.runs + 1}
	p, log := n.process, w.log.With("node", name)
	ctx, stop := context.WithCancel(p.ctx)
	n.stop = stop
	store, logs := presence.NewStore(w.etcd.client(p)), snapshot.NewLogs(w.nats.connect(p))
	run := func() error {
		return n.router.RunOn(ctx, store, logs, w.dialer(n), func(ctx context.Context) error {
			n.serving = true
			task.Sleep(ctx, task.Forever)
			n.router.Stop()
			return nil
		})
	}
	if isHost {
		var err error
		n.host, err = host.New(host.Config{Name: name, Advertise: name, Build: "sim", MaxRooms: 100, Games: probeGame, DrainDeadline: 3 * time.Second, Log: log})
		w.must(err)
		run = func() error { return n.host.RunOn(ctx, store, logs) }
	} else {
		n.router = router.New(router.Config{Name: name, Key: w.key, Retention: time.Hour, BackendTransport: studio{w, p}, Log: log})
		n.router.Register(n)
	}
	p.spawn(func() {
		if err := run(); errors.Is(err, presence.ErrNameTaken) {
			w.must(err)
		}
		w.at(w.now, nil, func() {
			if !p.dead {
				w.crash(n, n.downFor)
			}
		})
	})
}

// crash kills a node's process, and starts another after a while.
func (w *world) crash(n *node, down time.Duration) {
	for _, e := range n.ends {
		e.close(errReset)
	}
	n.kill()
	n.serving = false
	w.faultsEnd = max(w.faultsEnd, w.now+down)
	w.at(w.now+down, nil, func() { w.boot(n, n.name, n.host != nil) })
}

// open connects a process to a node. Once the connection gets there, serve
// runs as a task of the node's process, and its error is the other end's.
func (w *world) open(from *process, to *node, refusal error, serve func(*end) error) *end {
	near, far := w.connect(from, to.process)
	near.post(nil, func() {
		if far.owner.dead || to.router != nil && !to.serving {
			far.close(refusal)
			return
		}
		to.ends = append(to.ends, far)
		far.owner.Go(func() { far.close(errors.Join(serve(far), errReset)) })
	})
	return near
}

type linkConn struct {
	socket[*clusterpb.HostBatch, *clusterpb.RouterBatch]
	world *world
}

func (c linkConn) Send(batch *clusterpb.RouterBatch) error {
	if len(batch.GetOrders()) > 0 && c.world.etcd.supervisor() != c.owner.name {
		c.world.seen[DeposedOrder]++
	}
	for _, order := range batch.GetOrders() {
		if order.GetClaim() != nil && order.GetEpoch() > 1 && c.world.firstMove == 0 {
			c.world.firstMove = c.world.now
		}
	}
	return c.socket.Send(batch)
}

func (linkConn) Probe(context.Context, string) (*roomdv1.Progress, error) {
	return nil, errors.ErrUnsupported
}

func (linkConn) Try(context.Context, *clusterpb.TryRequest) (*clusterpb.TryResponse, error) {
	return nil, errors.ErrUnsupported
}

func (w *world) dialer(from *node) link.Dialer {
	return func(ctx context.Context, record *clusterpb.HostRecord) (link.Conn, error) {
		to, incarnation := w.node(record.GetAddress()), record.GetRef().GetIncarnation()
		if !w.incarnations[incarnation] {
			w.incarnations[incarnation] = true
			w.history.Node(incarnation)
		}
		near := w.open(from.process, to, link.ErrRefused, func(e *end) error {
			err := to.host.Serve(e.owner.ctx, incarnation, socket[*clusterpb.RouterBatch, *clusterpb.HostBatch]{e, e.owner.ctx})
			if apierr.Is(err, apierr.NotFound) {
				return link.ErrRefused
			}
			return err
		})
		from.ends = append(from.ends, near)
		return linkConn{socket[*clusterpb.HostBatch, *clusterpb.RouterBatch]{near, ctx}, w}, nil
	}
}

func (w *world) node(name string) *node {
	for _, n := range w.nodes {
		if n.name == name {
			return n
		}
	}
	return nil
}

// source names this run of a node.
func (n *node) source() string { return fmt.Sprintf("%s (run %d)", n.name, n.runs) }
