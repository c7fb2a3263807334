package sim

import (
	"context"
	"fmt"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// Kind is a kind of fault.
type Kind string

// The faults. Most apply to a Target, and those of a route a Peer too.
const (
	Kill       Kind = "kill"        // the process dies, and its machine refuses connections
	PowerOff   Kind = "power off"   // it dies, and its machine stops answering
	Freeze     Kind = "freeze"      // it is paused
	Terminate  Kind = "terminate"   // it gets SIGTERM
	Park       Kind = "park"        // it gets a second signal too
	Drain      Kind = "drain"       // an operator drains it, and later undrains it
	Isolate    Kind = "isolate"     // all of its routes are cut
	Cut        Kind = "cut"         // one route is cut, both ways
	CutReplies Kind = "cut replies" // only the way back is: a write times out, and is stored
	Slow       Kind = "slow"        // one route is slow, and reorders requests
	Flap       Kind = "flap"        // its way to NATS is cut for half the time, twice, with one write stored between
	Reset      Kind = "reset"       // its connections break
	StaleReads Kind = "stale reads" // a deposed JetStream leader answers for a moment
	PlayerAway Kind = "player away"
	CloseRoom  Kind = "close room"
	PanicGame  Kind = "panic"    // in a tick
	Sabotage   Kind = "sabotage" // a player's joins, commands and inputs make the game fail
)

// Role names a machine by the part that it has when the fault is injected.
type Role string

// The roles. Owner and Spare are about the fault's room.
const (
	Owner      Role = "owner"
	Spare      Role = "spare"
	Supervisor Role = "supervisor"
	Follower   Role = "follower" // the other router
	Etcd       Role = etcdName
	NATS       Role = natsName
)

// Fault is one thing that goes wrong.
type Fault struct {
	At, For      time.Duration
	Kind         Kind
	Target, Peer Role
	Room         int
}

func (f Fault) String() string {
	return fmt.Sprintf("at %s for %s: %s %s %s (room %d)", f.At, f.For, f.Kind, f.Target, f.Peer, f.Room)
}

func (w *world) resolveRole(role Role, room int) string {
	group, holder := w.hosts, w.etcd.record(w.roomIDs[room]).GetHost().GetName()
	switch role {
	case Etcd, NATS, "":
		return string(role)
	case Supervisor, Follower:
		group, holder = w.routers, w.etcd.supervisor()
	}
	for _, i := range w.random.Perm(len(group)) {
		if (group[i].name == holder) == (role == Owner || role == Supervisor) {
			return group[i].name
		}
	}
	return group[0].name
}

// inject reports whether the fault took effect.
func (w *world) inject(f Fault) bool {
	target, peer, until := w.resolveRole(f.Target, f.Room), w.resolveRole(f.Peer, f.Room), w.now+f.For
	w.log.Warn("FAULT", "fault", f, "target", target, "peer", peer)
	switch id := w.roomIDs[f.Room]; {
	case f.Kind == Isolate:
		w.isolate(target, until)
	case f.Kind == Cut:
		w.cut(target, peer, until)
		w.cut(peer, target, until)
	case f.Kind == CutReplies:
		w.cut(peer, target, until)
	case f.Kind == Flap:
		w.cut(target, peer, w.now+f.For/2)
		w.route(target, peer).recutUntil = until
	case f.Kind == Slow:
		for _, r := range []*route{w.route(target, peer), w.route(peer, target)} {
			r.slowUntil, r.delay = until, 50*time.Millisecond<<w.random.IntN(6)
		}
	case f.Kind == SickStream, f.Kind == RaiseStreams:
		return w.nats.inject(f)
	case f.Kind == StaleReads:
		w.nats.staleUntil, w.nats.staleAsOf = until, w.now-time.Duration(w.random.Int64N(int64(5*time.Second)))
	case f.Kind == PlayerAway && id != "":
		pick(w.random, w.players[id]...).awayUntil = until
	case f.Kind == CloseRoom && id != "":
		w.closeRoom(id)
	case f.Kind == PanicGame && id != "":
		return w.panicGame(id)
	case f.Kind == Sabotage && id != "":
		w.sabotage(id)
	default:
		n := w.node(target)
		return n != nil && !n.dead && w.injectAtNode(n, f)
	}
	return true
}

func (w *world) injectAtNode(n *node, f Fault) bool {
	switch f.Kind {
	case PowerOff:
		w.isolate(n.name, w.now+f.For)
		w.crash(n, f.For)
	case Kill:
		w.crash(n, f.For)
	case Freeze:
		n.freeze(f.For)
	case Reset:
		for _, e := range n.ends {
			e.close(errReset)
		}
		n.runReady()
	case Terminate, Park:
		if n.downFor = f.For; f.Kind == Terminate && n.host != nil {
			n.spawn(n.host.Drain)
		} else {
			n.spawn(n.stop)
		}
		stopping := n.process
		w.startJob("stop "+n.name, func() {
			for !stopping.dead {
				task.Sleep(w.backend.ctx, retryPause)
			}
		})
	case Drain:
		w.drain(n.name, f.For)
	default:
		return false
	}
	return true
}

func (w *world) cut(from, to string, until time.Duration) {
	r := w.route(from, to)
	r.cutUntil = max(r.cutUntil, until)
}

func (w *world) isolate(name string, until time.Duration) {
	others := []string{etcdName, natsName}
	for _, p := range w.processes {
		others = append(others, p.name)
	}
	for _, other := range others {
		w.cut(name, other, until)
		w.cut(other, name, until)
	}
	if name == etcdName {
		w.etcd.downUntil = max(w.etcd.downUntil, until)
		for _, watch := range w.etcd.watches {
			watch.send(clientv3.WatchResponse{Canceled: true, CancelReason: "no leader"})
		}
	}
}

func (w *world) drain(name string, deadline time.Duration) {
	w.startJob("drain "+name, func() {
		_, _, _ = request(w, func(n *node) func(context.Context, *roomdv1.DrainHostRequest) (*roomdv1.DrainHostResponse, error) {
			return n.control.DrainHost
		}, &roomdv1.DrainHostRequest{Name: name, Deadline: durationpb.New(deadline)})
		task.Sleep(w.backend.ctx, deadline+retryPause)
		// A drain that was stored late must not outlive its undrain.
		for w.now < w.faultsEnd || w.etcd.keys[drainKeys+name] != nil {
			_, _, _ = request(w, func(n *node) func(context.Context, *roomdv1.UndrainHostRequest) (*roomdv1.UndrainHostResponse, error) {
				return n.control.UndrainHost
			}, &roomdv1.UndrainHostRequest{Name: name})
			task.Sleep(w.backend.ctx, 5*retryPause)
		}
	})
}

func (w *world) panicGame(id string) bool {
	p := pick(w.random, w.players[id]...)
	if !p.live || p.over {
		return false
	}
	w.history.MayFail(id)
	p.inputs++
	input := &roomdv1.Input{Seq: p.inputs, Name: probe.TripName, Body: w.encode(probe.Panic)}
	return p.conn.Send(&roomdv1.PlayRequest{Frame: &roomdv1.PlayRequest_Input{Input: input}}) == nil
}
