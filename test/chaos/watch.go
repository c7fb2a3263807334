package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/logstream"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const pollInterval = 500 * time.Millisecond

// watch records what is stored, what each router reports about the rooms, and what the hosts are called.
func (r *run) watch(workers *sync.WaitGroup) {
	workers.Go(func() { r.followLogs(logstream.First) })
	workers.Go(r.followHosts)
	for i, n := range r.all(routerNode) {
		workers.Go(func() { r.followRooms(n, r.routers[i]) })
	}
}

// logStreams is how many streams of logs there are once the first rooms play.
const logStreams = 3

func (r *run) raiseStreams() error {
	return r.callOperatorConn(r.life, callTimeout, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := roomdv1.NewStreamServiceClient(conn).RaiseStreams(ctx, &roomdv1.RaiseStreamsRequest{Count: logStreams})
		return err
	})
}

func (r *run) followLogs(stream logstream.Number) {
	for next := uint64(1); pause(r.life, pollInterval/5); {
		if err := r.readLogs(stream, &next); r.life.Err() == nil {
			r.log.Info("the reader of logs starts again", "stream", stream.Name(), "next", next, "error", err)
		}
	}
}

// readLogs records a stream from a sequence on, until no message comes in time.
func (r *run) readLogs(stream logstream.Number, next *uint64) error {
	conn, err := nats.Connect(strings.Join(r.addrsOf(natsNode), ","), nats.NoReconnect(), nats.Timeout(callTimeout/2))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(r.life, callTimeout)
	defer cancel()
	consumer, err := js.CreateConsumer(ctx, stream.Name(), jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: *next, AckPolicy: jetstream.AckNonePolicy,
		Replicas: 1, MemoryStorage: true, InactiveThreshold: 5 * time.Second,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	for r.life.Err() == nil {
		message, err := messages.Next(jetstream.NextMaxWait(callTimeout))
		if err != nil {
			return err
		}
		about, err := message.Metadata()
		if err != nil {
			return err
		}
		if about.Sequence.Stream >= *next {
			*next = about.Sequence.Stream + 1
			r.history.Stored(strings.TrimPrefix(message.Subject(), stream.Prefix()), message.Data())
		}
	}
	return nil
}

func (r *run) followHosts() {
	for _, n := range r.all(hostNode, serverNode) {
		r.history.Node(n.name)
		for _, d := range n.proxies {
			r.history.Node(d.addr, d.target)
		}
	}
	for known := map[string]bool{"": true}; pause(r.life, pollInterval); {
		_ = r.callOperator(r.life, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
			listed, err := operator.ListHosts(ctx, &roomdv1.ListHostsRequest{})
			for _, host := range listed.GetHosts() {
				if incarnation := host.GetIncarnation(); !known[incarnation] {
					known[incarnation] = true
					r.history.Node(incarnation)
				}
			}
			return err
		})
	}
}

func (r *run) followRooms(router *node, conn *grpc.ClientConn) {
	life := auth.WithToken(r.life, r.token(auth.Backend, "chaos"))
	last := map[string]*roomdv1.Room{}
	for page := ""; page != "" || pause(life, pollInterval); {
		run := router.runs.Load()
		ctx, cancel := context.WithTimeout(life, callTimeout)
		listed, err := roomdv1.NewRoomServiceClient(conn).ListRooms(ctx, &roomdv1.ListRoomsRequest{IncludeClosed: true, PageSize: 1000, PageToken: page})
		cancel()
		if page = listed.GetNextPageToken(); err != nil {
			r.history.Replied([]byte(err.Error()))
		}
		if router.runs.Load() != run {
			continue // either run may have answered
		}
		for _, room := range listed.GetRooms() {
			changed := !proto.Equal(room, last[room.GetId()])
			if changed {
				last[room.GetId()] = room
				data, _ := proto.Marshal(room) // it was just decoded
				r.history.Replied(data)
				r.log.Info("reported", "by", router.name, "room", room.GetId(), "phase", room.GetPhase(), "epoch", room.GetEpoch(),
					"detail", room.GetDetail(), "ending", room.GetEnding().GetReason())
			}
			if changed || room.GetPhase() != roomdv1.Phase_PHASE_CLOSED {
				r.history.Reported(fmt.Sprintf("run %d of %s", run, router.name), room.GetId(), room.GetPhase(), room.GetEnding())
			}
		}
	}
}
