package local

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	retirePoll    = 200 * time.Millisecond
	retireTimeout = 2 * time.Second // for one poll
	// finishWithin is how long `finish` rooms may play out on an old build in production.
	finishWithin = 30 * 24 * time.Hour
)

// retire drains hosts, and stops each once it has no room. One that dies is not started again.
func (r *reloader) retire(hosts []*member) {
	for _, host := range hosts {
		host.retired.Store(true)
		r.upkeep.Go(func(ctx context.Context) {
			if r.awaitEmpty(ctx, host) {
				host.cancel()
			}
		})
	}
}

// awaitEmpty reports true once a host is empty or down, and false if ctx ends first.
// After each reload it prints why any room stays.
func (r *reloader) awaitEmpty(ctx context.Context, host *member) bool {
	var printed map[string]bool
	var printedFor int32
	for r.isUp(host) {
		if reloads := r.reloads.Load(); printed == nil || reloads != printedFor {
			printed, printedFor = map[string]bool{}, reloads
		}
		drain, err := r.keepDrained(ctx, host.name)
		if err == nil && len(drain.GetRooms()) == 0 {
			break
		}
		staying := map[string][]string{} // by reason
		for _, room := range drain.GetRooms() {
			if key := room.GetId() + room.GetDetail(); room.GetAction() == roomdv1.DrainAction_DRAIN_ACTION_BLOCKED && !printed[key] {
				printed[key], staying[room.GetDetail()] = true, append(staying[room.GetDetail()], room.GetId())
			}
		}
		for _, why := range slices.Sorted(maps.Keys(staying)) {
			r.console.logf("the old build plays on in %s, on %s: %s", strings.Join(staying[why], ", "), host.name, why)
		}
		if !task.Sleep(ctx, retirePoll) {
			return false
		}
	}
	return true
}

func (c *Cluster) isUp(member *member) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return member.info != nil
}

// keepDrained drains a host for a reload, unless it is so drained already, and returns how that stands.
func (r *reloader) keepDrained(ctx context.Context, name string) (*roomdv1.Drain, error) {
	file := r.File()
	routers := file.Addrs()
	if len(routers) == 0 {
		return nil, errors.New("no router is up")
	}
	conn, err := grpc.NewClient("passthrough:///"+routers[0], grpc.WithTransportCredentials(secure.Transport(file.TLS())), grpc.WithNoProxy())
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(auth.WithToken(ctx, file.AdminToken), retireTimeout)
	defer cancel()
	const cause = clusterpb.DrainCause_DRAIN_CAUSE_RELOAD
	for operator := roomdv1.NewOperatorServiceClient(conn); ; {
		standing, err := operator.GetDrain(ctx, &roomdv1.GetDrainRequest{Name: name})
		if err != nil || standing.GetDrain().GetReason() == words.Of(cause) {
			return standing.GetDrain(), err
		}
		if r.config.Production != nil {
			// An operator may have drained it with an earlier deadline.
			if standing.GetDrain().GetReason() == words.Of(clusterpb.DrainCause_DRAIN_CAUSE_DRAIN) {
				return standing.GetDrain(), nil
			}
			if _, err := operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: name, Deadline: durationpb.New(finishWithin)}); err != nil {
				return nil, err
			}
			continue
		}
		// The API has no such drain, so this asks it only for the incarnation.
		preview, err := operator.DrainHost(ctx, &roomdv1.DrainHostRequest{Name: name, DryRun: true})
		if err != nil {
			return nil, err
		}
		record := &clusterpb.DrainRecord{Incarnation: preview.GetDrain().GetIncarnation(), Cause: cause, Deadline: timestamppb.Now()}
		if err := r.config.StoreDrain(ctx, r.folder.etcd.Addr(), name, record); err != nil {
			return nil, err
		}
	}
}
