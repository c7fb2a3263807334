package peers

import (
	"context"
	"errors"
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
	etcd, nats := m.Stores()
	if nats == nil {
		stopRooms(false) // it never was part of a majority, and so its going costs the others nothing
		return
	}
	others := m.ask(ctx, m.others()...)
	var telling sync.WaitGroup
	answered := make([]bool, len(others))
	for i, other := range others {
		// One that was silent may only be busy.
		if answered[i] = other.Err == nil; !allStay(others) && (other.stays() || errors.Is(other.Err, errSilent)) {
			telling.Go(func() {
				answered[i] = m.client.call(ctx, other.Peer, leavingPath, m.Self, new(any)) == nil || other.Err == nil
			})
		}
	}
	stopRooms(allStay(others))
	telling.Wait()
	m.locked(func() { m.state = Leaving })
	if others = m.linger(ctx, answered); allStay(others) {
		etcd.HandOver(ctx, others[0].Peer.addr(etcdOffset))
		nats.HandOver(ctx)
	}
}

func allStay(others []Answer) bool {
	return !slices.ContainsFunc(others, func(a Answer) bool { return !a.stays() })
}

// linger waits while another machine may be saving its rooms, and returns the last answers.
func (m *Machine) linger(ctx context.Context, answeredBefore []bool) []Answer {
	ctx, cancel := context.WithTimeout(ctx, lingerFor)
	defer cancel()
	for {
		others, saving := m.ask(ctx, m.others()...), false
		for i, other := range others {
			saving = saving || other.Err == nil && other.State == Stopping || answeredBefore[i] && errors.Is(other.Err, errSilent)
		}
		if !saving || !task.Sleep(ctx, poll/2) {
			return others
		}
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
