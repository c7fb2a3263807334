// Package router serves the public API. It authenticates callers, creates and
// finds rooms, and carries players' connections to whichever host has their room.
//
// It holds nothing that it cannot rebuild from etcd and the hosts' reports.
//
// A call comes in by server.go or http.go, passes authorize.go, and is served in
// the file of its name. Two kinds of stream are long-lived, each in a table
// that keeps it attached to its room's host:
//
//	a player      play.go, join.go, search.go  players.go
//	an authority  bind.go, announce.go         grants.go
//
// Hosts' frames go back through deliver.go to each connection's sender.go.
// Rooms' requests come from hosts, and are served in ask.go.
package router

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cluster/backend"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/cluster/supervisor"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// flushTime is how long links stay open for their last frames. Losing those
	// costs only grace events for players who are about to be back.
	flushTime = 100 * time.Millisecond

	defaultRetention = time.Hour
)

// Config describes a router.
type Config struct {
	// Name is unique among routers, and the same after a restart.
	Name       string
	Etcd, NATS []string
	// StoreWait is how long the stores get to answer at start.
	StoreWait time.Duration
	// Replicas is the least number of copies of each stream, or 0 for the cluster's.
	Replicas int
	Key      auth.Key
	// Issuer, if not nil, may sign tokens too.
	Issuer *auth.Issuer
	// TLS is for the gRPC API, and LinkTLS for links. Nil is plain text.
	TLS, LinkTLS           *secure.Folder
	EtcdAccess, NATSAccess secure.Access
	// Listener is for the gRPC API.
	Listener net.Listener
	// Retention is how long a closed room can still be looked up. It and the
	// next two are the whole cluster's, and 0 leaves them as they are.
	Retention time.Duration
	// EventRetention is how long the cluster keeps events, and EventBytes how much of them.
	EventRetention time.Duration
	EventBytes     int64
	// RoomsPerActor bounds the rooms in which an actor has a seat, and again the open ones that it created. 0 is no bound.
	RoomsPerActor int
	// Guests lets anyone sign in as a guest.
	Guests     bool
	PerAddress AddressLimits
	// Origins are patterns, as for path.Match, of the other sites whose pages may call the API.
	Origins []string
	// BackendTransport, if not nil, carries calls to backends in place of the network.
	BackendTransport http.RoundTripper
	// StopDelay is how long it goes on serving once it has turned not ready, for balancers to notice.
	StopDelay time.Duration
	// Debugging means that a debugger may hold a host for any time, so only one that refuses connections is lost.
	Debugging bool
	Log       *slog.Logger
}

// Router is one router.
type Router struct {
	cfg      Config
	serving  atomic.Bool
	unready  atomic.Bool
	stopping context.Context // ends when calls must
	stop     context.CancelFunc

	store      *presence.Store
	cache      *presence.Cache
	session    *presence.RouterSession
	logs       *snapshot.Logs
	events     *snapshot.Store
	links      *link.Pool
	players    *playerTable
	bindings   *bindings
	backends   *backend.Caller
	timeline   timeline
	watchers   watchers
	live       liveRooms
	searching  searchLocks
	quotas     quotas
	roomQuotas quotas // by room
	typeRates  typeRates
	asking     task.Group
	openAsks   atomic.Int64
	perAddress *perAddress
	preAuth    *secure.PreAuthListener // in front of the gRPC listener
	metrics    metrics
	requests   atomic.Int64 // HTTP calls and sockets under way

	eventStreams atomic.Int64 // open streams of Server-Sent Events
	etcdProblems atomic.Pointer[[]*roomdv1.StoreProblem]
}

// New makes a router.
func New(cfg Config) *Router {
	stopping, stop := context.WithCancel(context.Background())
	return &Router{
		cfg: cfg, stopping: stopping, stop: stop, searching: newSearchLocks(), metrics: newMetrics(), perAddress: newPerAddress(cfg.PerAddress, cfg.Log),
		backends: backend.NewCaller(cfg.BackendTransport),
	}
}

// Run serves until ctx ends, and then sends its players to other routers.
func (r *Router) Run(ctx context.Context) error {
	connectCtx, cancel := context.WithTimeout(ctx, r.cfg.StoreWait)
	defer cancel()
	store, err := presence.Connect(connectCtx, r.cfg.Etcd, r.cfg.EtcdAccess)
	if err != nil {
		return err
	}
	defer store.Close()
	r.events, err = snapshot.Open(connectCtx, snapshot.Options{
		Addrs: r.cfg.NATS, Access: r.cfg.NATSAccess, Registry: store, Replicas: r.cfg.Replicas, Log: r.cfg.Log,
		Retention: r.cfg.Retention, EventRetention: r.cfg.EventRetention, EventBytes: r.cfg.EventBytes,
	})
	if err != nil {
		return err
	}
	defer r.events.Close()
	var watching task.Group
	defer watching.Wait(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return r.RunOn(ctx, store, r.events.Logs, link.OverGRPC(r.cfg.Key, r.cfg.LinkTLS), func(ctx context.Context) error {
		watching.Go(ctx, func() { r.watchEtcd(ctx, store) }) // it reads the cache, which RunOn has made by now
		return r.serve(ctx)
	})
}

// RunOn is Run on stores that are open already. Serve takes callers to the
// services of Register until its context ends, and then calls Stop.
func (r *Router) RunOn(ctx context.Context, store *presence.Store, logs *snapshot.Logs, dial link.Dialer, serve func(context.Context) error) error {
	r.store, r.logs = store, logs
	// Links outlive ctx, so that hosts get a Detach for each player that is sent away.
	lifeCtx, endLife := context.WithCancel(context.WithoutCancel(ctx))
	wait := r.start(lifeCtx, dial)
	defer wait()
	defer endLife()
	for r.cache.Reach(ctx, 1) != nil {
		if ctx.Err() != nil {
			return nil
		}
	}
	err := serve(ctx)
	task.Sleep(lifeCtx, flushTime)
	return err
}

// Stop ends the calls that wait, and sends players to other routers.
func (r *Router) Stop() { r.stop() }

// start runs the tasks that the API depends on, and returns a function that waits for its end.
func (r *Router) start(ctx context.Context, dial link.Dialer) (wait func()) {
	var super *supervisor.Supervisor
	hooksChanged := task.NewSignal()
	changed := func(change presence.Change) {
		if change.Webhooks {
			hooksChanged.Raise()
		}
		if change.Fleet {
			process.ExpectWork() // rooms may be about to move
		}
		super.Changed(change)
		r.players.changed(change)
		r.bindings.changed(change)
		r.noteMoves(change.Rooms)
		r.watchers.notify(change.Rooms)
		r.live.changed(change.Rooms)
	}
	r.cache = r.store.NewCache(r.cfg.Log, func(change presence.Change) {
		if change.Fleet {
			r.links.Follow(ctx, r.cache.Hosts())
		}
		changed(change)
	})
	r.links = link.NewPool(dial, r.cfg.Log, link.Handler{
		Deliver: r.deliver, Changed: changed, Ask: func(stream *link.Stream, asks []*clusterpb.Ask) { r.takeAsks(ctx, stream, asks) },
	})
	if r.links.Router = r.cfg.Name; r.cfg.Debugging {
		r.links.HostSilence = task.Forever
	}
	r.players = newPlayerTable(r.cache, r.links, r.stopping.Done())
	r.live.router = r
	r.bindings = newBindings(r.cache, r.links)
	r.session = r.store.NewRouterSession(r.cfg.Name, r.cache)
	super = supervisor.New(supervisor.Config{
		Store: r.store, Cache: r.cache, Session: r.session, Logs: r.logs, Links: r.links, Try: r.try,
		Retention: cmp.Or(r.cfg.Retention, defaultRetention), Debugging: r.cfg.Debugging, WrongGuess: r.metrics.wrongGuesses.Inc, Log: r.cfg.Log,
	})
	var tasks task.Group
	for _, run := range []func(context.Context){r.cache.Run, r.session.Run, r.logs.Watch, r.links.Listen, super.Run, r.reportAwaited, r.watchUnreachable, r.pruneQuotas} {
		tasks.Go(ctx, func() { run(ctx) })
	}
	tasks.Go(ctx, func() { r.backends.Run(ctx, r.store, r.cache) })
	if r.events != nil { // a simulation has no event stream
		deliveries := webhook.Config{
			Store: r.store, Cache: r.cache, Changed: hooksChanged, Events: r.events, Elected: super.Elected, Tried: r.metrics.tried, Log: r.cfg.Log,
		}
		tasks.Go(ctx, func() { webhook.Run(ctx, deliveries) })
	}
	if r.cfg.Issuer != nil {
		tasks.Go(ctx, func() { r.cfg.Issuer.Run(ctx, r.cfg.Log) })
	}
	return func() {
		tasks.Wait(ctx)
		r.links.Wait(ctx)
		r.asking.Wait(ctx)
	}
}

// reportAwaited keeps the supervisor from closing a recovering room for which a player waits here.
func (r *Router) reportAwaited(ctx context.Context) {
	for task.Sleep(ctx, heartbeat.Interval) {
		_ = r.session.Await(ctx, r.players.awaited()) // the next interval tries again, and no timer runs without etcd
	}
}

// watchUnreachable runs separately from reportAwaited, since it matters most when calls to etcd hang.
func (r *Router) watchUnreachable(ctx context.Context) {
	for task.Sleep(ctx, heartbeat.Interval) {
		r.players.dropUnreachable(heartbeat.Interval, !r.session.Connected())
	}
}

// Ready returns nil if the router can take players, and else why not. It stays
// ready through a store's outage, since sessions still resume.
func (r *Router) Ready() error {
	if r.unready.Load() {
		return errors.New("it is shutting down")
	}
	if !r.serving.Load() {
		return errors.New("it has no list of hosts yet")
	}
	return nil
}
