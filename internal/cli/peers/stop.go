package peers

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// lingerFor bounds how long a machine keeps its stores up for the others to save their rooms.
const lingerFor = 20 * time.Second

// Stop has stopRooms stop the router and hosts, and tells it whether the other two machines go on. If
// they do not, a last one is told to save its rooms too, and this one's stores stay until it has.
func (m *Machine) Stop(stopRooms func(othersGoOn bool)) {
	ctx := context.Background()
	// Of two machines that stop at once, at least one sees that the other does.
	m.locked(func() { m.state = Stopping })
	defer m.locked(func() { m.state = Leaving })
	etcd, nats := m.Stores()
	if nats == nil || !etcd.HasLeader() {
		stopRooms(false) // it is in no majority, and so its going costs the others nothing
		return
	}
	staying := slices.DeleteFunc(m.ask(ctx, m.others()...), func(a Answer) bool { return !a.stays() })
	othersGoOn := len(staying) == Count-1
	var telling sync.WaitGroup
	if len(staying) == 1 {
		// If this fails, that machine's rooms are no worse off than after a crash of this one.
		telling.Go(func() { _ = m.client.call(ctx, staying[0].Peer, leavingPath, m.Self, new(any)) })
	}
	stopRooms(othersGoOn)
	telling.Wait()
	m.locked(func() { m.state = Leaving })

	lingering, cancel := context.WithTimeout(ctx, lingerFor)
	defer cancel()
	others := m.ask(lingering, m.others()...)
	for slices.ContainsFunc(others, func(a Answer) bool { return a.Err == nil && a.State == Stopping }) && task.Sleep(lingering, poll/2) {
		others = m.ask(lingering, m.others()...)
	}
	if !slices.ContainsFunc(others, func(a Answer) bool { return !a.stays() }) {
		etcd.HandOver(ctx, others[0].Peer.addr(etcdOffset))
		nats.HandOver(ctx)
	}
}

// peerLeaves looks for itself, since the machine that calls may only be cut off from the third.
func (m *Machine) peerLeaves(ctx context.Context, _ Peer) (any, error) {
	if slices.ContainsFunc(m.ask(ctx, m.others()...), Answer.stays) || ctx.Err() != nil {
		return nil, nil
	}
	m.locked(func() {
		if m.state == Starting || m.state == Up {
			m.state = Stopping // before the answer, after which the caller may look
		}
	})
	m.hooks.LastOne()
	return nil, nil
}
