// Package agent is a host: it runs the rooms that it is ordered to claim,
// writes their logs, and serves routers' links.
//
// It decides nothing about ownership. It stops a room when it is ordered to or
// when a write finds the log claimed by another, and plays on through any
// outage of etcd.
package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	// connectTimeout is how long the stores get to answer at start.
	connectTimeout = 5 * time.Second
	// parkTimeout is how long rooms get to write their final snapshots at exit.
	parkTimeout = 10 * time.Second
	// handoverTimeout is how long the supervisor then gets to hear of them.
	handoverTimeout = time.Second
	// maxHangs is how many hung games a host bears with. Their goroutines cannot be ended.
	maxHangs = 3
	// maxTypes is how many room types fit in the one transaction that registers a host.
	maxTypes = 100
)

var hostName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,253}$`)

var errHangs = fmt.Errorf("games have hung %d times, and only a new process frees what they hold", maxHangs)

// Config describes a host.
type Config struct {
	Name       string
	Etcd, NATS []string
	Replicas   int
	Key        auth.Key
	// Listener is for routers' links, and Advertise is its address as routers reach it.
	Listener  net.Listener
	Advertise string
	Build     string
	MaxRooms  int
	Games     []room.Game
	Log       *slog.Logger
}

// Agent is one incarnation of a host.
type Agent struct {
	cfg    Config
	record *clusterpb.HostRecord
	types  []*roomdv1.RoomType
	games  map[string]room.Game

	logs    *snapshot.Store
	session atomic.Pointer[presence.HostSession]
	hangs   atomic.Int32
	giveUp  chan struct{} // closed at maxHangs

	roomsCtx context.Context
	running  sync.WaitGroup

	mu       sync.RWMutex
	runners  map[string]*runner
	links    map[uint64]*routerLink
	lastLink uint64
	exitsAt  time.Time // zero until it shuts down
	parking  bool
}

// New checks the configuration and the games.
func New(cfg Config) (*Agent, error) {
	if !hostName.MatchString(cfg.Name) {
		return nil, fmt.Errorf("the host's name %q must be 1 to 253 letters, digits, '.', '_' or '-'", cfg.Name)
	}
	if len(cfg.Games) == 0 || cfg.MaxRooms < 1 {
		return nil, errors.New("a host needs at least one game, and space for at least one room")
	}
	a := &Agent{
		cfg: cfg,
		record: &clusterpb.HostRecord{
			Ref:       &clusterpb.HostRef{Name: cfg.Name, Incarnation: rand.Text()},
			Address:   cmp.Or(cfg.Advertise, cfg.Listener.Addr().String()),
			Build:     cfg.Build,
			MaxRooms:  uint32(cfg.MaxRooms),
			StartedAt: timestamppb.Now(),
			Pid:       int32(os.Getpid()),
		},
		games:   map[string]room.Game{},
		giveUp:  make(chan struct{}),
		runners: map[string]*runner{},
		links:   map[uint64]*routerLink{},
	}
	return a, a.describeGames()
}

func (a *Agent) describeGames() error {
	declaredBy := map[string]string{}
	for _, game := range a.cfg.Games {
		described, types, err := game.Describe()
		if err != nil {
			return err
		}
		if _, taken := a.games[game.Name]; taken {
			return fmt.Errorf("two games are named %q", game.Name)
		}
		for _, t := range types {
			if other, taken := declaredBy[t.GetName()]; taken {
				return fmt.Errorf("the games %q and %q both declare the room type %q", other, game.Name, t.GetName())
			}
			declaredBy[t.GetName()] = game.Name
		}
		a.games[game.Name] = game
		a.record.Games, a.types = append(a.record.Games, described), append(a.types, types...)
	}
	if len(a.types) > maxTypes {
		return fmt.Errorf("the games declare %d room types: the limit is %d, so apply the rest from YAML", len(a.types), maxTypes)
	}
	return nil
}

// Run serves until ctx ends, and then parks its rooms.
func (a *Agent) Run(ctx context.Context) error {
	connectCtx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	store, err := presence.Connect(connectCtx, a.cfg.Etcd)
	if err != nil {
		return err
	}
	defer store.Close()
	if a.logs, err = snapshot.Connect(connectCtx, a.cfg.NATS, a.cfg.Replicas); err != nil {
		return err
	}
	defer a.logs.Close()

	// Rooms, links and the lease outlive ctx by the time that parking takes.
	lifeCtx, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	group, groupCtx := errgroup.WithContext(lifeCtx)
	a.roomsCtx = lifeCtx
	server := a.newServer()
	session := store.NewHostSession(a.record, a.types)
	a.session.Store(session)
	group.Go(func() error { return server.Serve(a.cfg.Listener) })
	group.Go(func() error { return session.Run(groupCtx) })
	group.Go(func() error { a.logs.Watch(lifeCtx); return nil })

	select {
	case <-ctx.Done():
	case <-groupCtx.Done():
	case <-a.giveUp:
		err = errHangs
	}
	err = errors.Join(err, a.park())
	server.Stop()
	die()
	a.running.Wait()
	return errors.Join(group.Wait(), err)
}

// Ready returns nil if the host can take rooms, and else why not.
func (a *Agent) Ready() error {
	session := a.session.Load()
	switch {
	case session == nil:
		return errors.New("it has not reached its stores yet")
	case a.status().GetExitsIn() != nil:
		return errors.New("it is shutting down")
	case !session.Leased():
		return errors.New("it holds no lease in etcd")
	case !a.logs.Healthy():
		return errors.New("it cannot write to NATS")
	}
	return nil
}

func (a *Agent) noteHang() {
	if a.hangs.Add(1) == maxHangs {
		close(a.giveUp)
	}
}
