package router

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxStreamsTried is on how many streams one creation tries to begin a log.
const maxStreamsTried = 3

// beginLog gives a new room its id, and stores its first entry. If that fails it tries
// another stream under another id. A log that is stored late has no record, and is swept.
func (r *Router) beginLog(ctx context.Context, first *clusterpb.Entry) (err error) {
	r.logs.Doubt(r.fleet().SickStreams())
	for range min(r.logs.Streams(), maxStreamsTried) {
		first.Spec.Id = r.logs.NewRoomID()
		if err = r.logs.Create(ctx, first); err == nil || ctx.Err() != nil || !r.logs.Healthy() {
			break
		}
	}
	return err
}

type streamService struct {
	roomdv1.UnimplementedStreamServiceServer
	*Router
}

func (s streamService) ListStreams(ctx context.Context, _ *roomdv1.ListStreamsRequest) (*roomdv1.ListStreamsResponse, error) {
	return &roomdv1.ListStreamsResponse{Streams: s.describeStreams(ctx)}, nil
}

func (s streamService) RaiseStreams(ctx context.Context, req *roomdv1.RaiseStreamsRequest) (*roomdv1.RaiseStreamsResponse, error) {
	count := logstream.Number(req.GetCount())
	if count < logstream.First || count > logstream.Max {
		return nil, apierr.New(apierr.Invalid, "a cluster cannot have %d streams: give 1 to %d", count, logstream.Max)
	}
	switch err := s.events.Raise(ctx, count); {
	case errors.Is(err, snapshot.ErrCannotRaise):
		return nil, apierr.New(apierr.Refused, "%v", err)
	case err != nil:
		return nil, unavailable(err)
	}
	return &roomdv1.RaiseStreamsResponse{Streams: s.describeStreams(ctx)}, nil
}

func (r *Router) describeStreams(ctx context.Context) []*roomdv1.LogStream {
	streams, rooms, fleet := r.events.Describe(ctx), r.roomsByStream(), r.fleet()
	for i, stream := range streams {
		n := logstream.First + logstream.Number(i)
		stream.Rooms = uint32(rooms[n])
		var failing []string
		for _, host := range fleet {
			if host.Contact == drain.Up && slices.Contains(host.Status.GetSickStreams(), uint32(n)) {
				failing = append(failing, host.Name())
			}
		}
		if stream.GetProblem() == "" && len(failing) > 0 {
			stream.Problem = "it answers, but these hosts cannot write to it: " + strings.Join(failing, ", ")
		}
	}
	return streams
}

func (r *Router) roomsByStream() map[logstream.Number]int {
	open, _ := r.cache.Rooms(func(room *presence.Room) bool { return !room.Closed() })
	counts := map[logstream.Number]int{}
	for _, room := range open {
		counts[logstream.Of(room.ID())]++
	}
	return counts
}

var (
	streamUpDesc    = prometheus.NewDesc("roomd_router_stream_up", "1 if the router and the hosts can use this stream of logs, and else 0.", []string{"stream"}, nil)
	streamRoomsDesc = prometheus.NewDesc("roomd_cluster_stream_rooms", "Open rooms whose logs are in this stream.", []string{"stream"}, nil)
	streamBytesDesc = prometheus.NewDesc("roomd_cluster_stream_bytes", "The size of one copy of this stream of logs.", []string{"stream"}, nil)
)

func (r *Router) collectStreams(gauge func(desc *prometheus.Desc, n int, labels ...string)) {
	rooms, sick := r.roomsByStream(), r.fleet().SickStreams()
	for n := range logstream.UpTo(r.logs.Streams()) {
		up := 0
		if r.logs.Usable(n) && !slices.Contains(sick, uint32(n)) {
			up = 1
		}
		gauge(streamUpDesc, up, n.Name())
		gauge(streamRoomsDesc, rooms[n], n.Name())
		gauge(streamBytesDesc, int(r.logs.StoredBytes(n)), n.Name())
	}
}
