package sidecar

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/external/uplink"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// upstream is one incarnation of the server, as the cluster knows it.
type upstream struct {
	*uplink.Uplink[struct{}]
	described *roomdv1.Attach
	goodbye   context.CancelFunc
	wake      task.Signal
}

func (r *relay) startIncarnation(described *roomdv1.Attach) {
	ctx, goodbye := context.WithCancel(context.Background())
	up := &upstream{described: described, goodbye: goodbye, wake: task.NewSignal()}
	cfg := r.cluster
	// The uplink asks for a token before each connection, so this holds it back.
	cfg.Attach, cfg.Token = described, func(ctx context.Context) (string, error) {
		for r.serverIsAway(up) {
			if _, ok := task.Receive(ctx, up.wake, task.Forever); !ok {
				return "", ctx.Err()
			}
		}
		return r.cluster.Token(ctx)
	}
	r.up, up.Uplink = up, uplink.New[struct{}](cfg)
	if !r.deadline.IsZero() {
		up.Shutdown(time.Until(r.deadline))
	}
	r.running.Go(func() {
		defer goodbye()
		err := up.Run(ctx, func(frame *roomdv1.BindResponse) { r.fromCluster(up, frame) })
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil && r.up == up {
			r.stop(err)
		}
	})
}

func (r *relay) serverIsAway(up *upstream) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.up == up && r.conn == nil
}

// retire ends the incarnation. If it has rooms and no router, it attaches once
// more to send Goodbye, so that they need not wait out their authority_grace.
func (r *relay) retire() {
	up := r.up
	if up == nil {
		return
	}
	r.up, r.draining = nil, false
	if up.Attached() || !up.HasClaims() {
		up.goodbye()
		return
	}
	up.wake.Raise()
	time.AfterFunc(silence, up.goodbye)
}
