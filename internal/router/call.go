package router

import (
	"context"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/cluster/backend"
	"github.com/roomd-dev/roomd/internal/cluster/webhook"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

// call makes one try of a room's call to a backend, and returns the answer as CBOR.
func (r *Router) call(ctx context.Context, ask *clusterpb.Ask) (answer []byte, err error) {
	name := ask.GetRequest().GetBackend()
	if err := webhook.CheckName("backend", name); err != nil {
		return nil, apierr.New(apierr.NotFound, "there is no such backend: %v, and an operator maps it to a URL with roomd backends add", err)
	}
	record, err := r.cache.FindBackend(ctx, name)
	if err != nil {
		return nil, apierr.New(apierr.Unavailable, "backend %s cannot be looked up in etcd", name)
	}
	if record == nil {
		r.metrics.calls.unknown.Inc()
		return nil, apierr.New(apierr.NotFound, "there is no backend %[1]s: an operator adds it with roomd backends add %[1]s URL", name)
	}
	began := time.Now()
	result := r.backends.Call(ctx, record, ask)
	if result.Outcome != backend.Abandoned {
		r.metrics.calls.tried(name, result.Outcome, time.Since(began))
	}
	return result.Answer, result.Err
}
