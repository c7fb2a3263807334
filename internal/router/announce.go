package router

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// shutDown records that the authority asks to be drained. Only its first deadline counts.
func (b *binding) shutDown(shutdown *roomdv1.Shutdown) {
	left := min(max(0, shutdown.GetLeft().AsDuration()), maxDeadline)
	b.shutdown.CompareAndSwap(nil, &clusterpb.DrainRecord{
		Cause: clusterpb.DrainCause_DRAIN_CAUSE_SHUTDOWN, Deadline: timestamppb.New(time.Now().Add(left)),
	})
	b.changed.Raise()
}

// currentRecord is the authority's record as it should now be stored.
func (b *binding) currentRecord() *clusterpb.HostRecord {
	shutdown := b.shutdown.Load()
	if shutdown == nil {
		return b.record
	}
	record := proto.CloneOf(b.record)
	record.Binding.Shutdown = shutdown
	return record
}

// checkNameConflict refuses a connection if a newer one, or one with other types, holds its name in presence.
func (r *Router) checkNameConflict(record *clusterpb.HostRecord) error {
	other := r.cache.Announced(record).Record
	switch {
	case other == nil:
	case !slices.Equal(other.GetBinding().GetTypes(), record.GetBinding().GetTypes()):
		// Otherwise a token for one type could displace the servers of another.
		return apierr.New(apierr.Refused, "the name %q is taken", record.GetRef().GetName())
	case sameRef(other.GetRef(), record.GetRef()):
		if other.GetBinding().GetAttempt() > record.GetBinding().GetAttempt() {
			return apierr.New(apierr.Unavailable, "a newer connection of this authority is open")
		}
	case other.GetStartedAt().AsTime().After(record.GetStartedAt().AsTime()):
		return apierr.New(apierr.Refused, "another authority has started under the name %q", record.GetRef().GetName())
	}
	return nil
}

// keepAnnounced keeps the authority in presence until ctx ends or another
// takes its name. While etcd is out of reach it keeps its rooms, and gets no new ones.
func (r *Router) keepAnnounced(ctx context.Context, b *binding) error {
	// A write that is cut short may be stored, and would then never be withdrawn.
	writeCtx := context.WithoutCancel(ctx)
	defer func() { go r.withdraw(b) }()
	for {
		record := b.currentRecord()
		if stored := r.cache.Announced(record); !proto.Equal(stored.Record, record) {
			if err := r.checkNameConflict(record); err != nil {
				return err
			}
			if revision, err := r.session.Announce(writeCtx, record, stored.Revision); err == nil {
				_ = r.cache.Reach(writeCtx, revision) // if it is late, the next swap fails and is tried again
			}
		}
		if task.Receive(ctx, b.changed, heartbeat.Interval); ctx.Err() != nil {
			return nil
		}
	}
}

// withdraw keeps trying while the router runs. Once the router stops, the record expires with its lease.
func (r *Router) withdraw(b *binding) {
	for _, record := range slices.Compact([]*clusterpb.HostRecord{b.currentRecord(), b.record}) {
		for r.session.Withdraw(r.stopping, record) != nil && r.stopping.Err() == nil {
			time.Sleep(heartbeat.Interval)
		}
	}
}

// maxCutOff is how long an authority's room may be out of this router's reach
// before the authority is sent to try another. It is well within the default authority_grace.
const maxCutOff = 1500 * time.Millisecond

// sendHeartbeats sends heartbeats, and each change to the authority's drain, until ctx ends.
func (r *Router) sendHeartbeats(ctx context.Context, b *binding) {
	ticker := time.NewTicker(heartbeat.Interval)
	defer ticker.Stop()
	var lastSent *clusterpb.DrainRecord
	for cutOff := time.Duration(0); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		b.send(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Heartbeat{Heartbeat: &roomdv1.Heartbeat{}}})
		if cutOff += heartbeat.Interval; !r.session.Connected() || !r.bindings.cutOff(b) {
			cutOff = 0
		} else if cutOff > maxCutOff {
			b.end(apierr.New(apierr.Unavailable, "this router cannot reach the host of a room"))
		}
		stored := r.cache.Announced(b.record)
		if !sameRef(stored.Record.GetRef(), b.record.GetRef()) {
			stored.Drain = nil // it is that of a predecessor under the same name
		}
		current := drain.Authority(b.currentRecord(), stored.Drain, 0, 0).Drain()
		if proto.Equal(current, lastSent) {
			continue
		}
		draining := new(roomdv1.Draining)
		if lastSent = current; current != nil {
			draining.Reason, draining.Left = words.Of(current.GetCause()), durationpb.New(max(0, time.Until(current.GetDeadline().AsTime())))
		}
		b.send(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Draining{Draining: draining}})
	}
}
