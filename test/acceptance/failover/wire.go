package failover

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/auth"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// wire is a player on one bare Play stream. Unlike the SDK it never reconnects
// and drops no frame, so it shows what the router really sends.
type wire struct {
	rig *rig

	mu     sync.Mutex
	epoch  uint32
	tick   uint64
	ticks  int // updates in this epoch
	broken error
}

func (r *rig) tap(id, actor string) *wire {
	r.t.Helper()
	ctx, cancel := context.WithCancel(auth.WithToken(r.t.Context(), cluster.Must(r.PlayerToken(actor))(r.t)))
	var reader sync.WaitGroup
	r.t.Cleanup(func() {
		cancel()
		reader.Wait()
	})
	stream := cluster.Must(roomdv1.NewPlayServiceClient(r.Conn).Play(ctx))(r.t)
	cluster.Check(r.t, stream.Send(probe.Hello(id)))
	w := &wire{rig: r}
	reader.Go(func() {
		for healthy := true; healthy; {
			frame, err := stream.Recv()
			healthy = w.take(frame, err)
		}
	})
	w.awaitUpdates(1, 1)
	return w
}

func (w *wire) take(frame *roomdv1.PlayResponse, err error) (healthy bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	entered, update := frame.GetEntered(), frame.GetUpdate()
	switch {
	case err != nil:
		w.broken = fmt.Errorf("the stream ended: %w", err)
	case entered != nil && entered.GetEpoch() < w.epoch:
		w.broken = fmt.Errorf("epoch %d came after %d", entered.GetEpoch(), w.epoch)
	case entered != nil && entered.GetEpoch() > w.epoch:
		w.epoch, w.tick, w.ticks = entered.GetEpoch(), 0, 0
	case update != nil && (update.GetTick() < w.tick || update.GetTick() == w.tick && !update.GetFull()):
		w.broken = fmt.Errorf("tick %d came after %d in epoch %d: two hosts are sending", update.GetTick(), w.tick, w.epoch)
	case update != nil:
		w.tick = update.GetTick()
		w.ticks++
	}
	return w.broken == nil
}

// awaitUpdates waits for n more updates, at this epoch or a later one, and fails if the stream has broken a promise.
func (w *wire) awaitUpdates(epoch uint32, n int) {
	w.rig.t.Helper()
	w.mu.Lock()
	w.ticks = 0
	w.mu.Unlock()
	var broken error
	cluster.Await(w.rig.t, func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if broken = w.broken; broken == nil && (w.epoch < epoch || w.ticks < n) {
			return errors.New("the bare stream gets no updates from the room's owner")
		}
		return nil
	})
	cluster.Check(w.rig.t, broken)
}
