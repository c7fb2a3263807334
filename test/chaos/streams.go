package main

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// Play begins with firstStreams, and their number is raised one by one.
	firstStreams, mostStreams logstream.Number = 2, 5
	raiseTimeout                               = 6 * time.Second

	raiseFault = "raise streams"
)

// streams is what the run knows of the streams of logs.
type streams struct {
	// asked is the highest number that it has asked for. A raise that fails may still have taken effect.
	asked atomic.Uint32
	// laterWrites counts the messages of the streams that were added under play.
	laterWrites atomic.Int64
}

func (r *run) raise(count logstream.Number) error {
	r.streams.asked.Store(uint32(count))
	return r.callOperatorConn(r.life, raiseTimeout, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := roomdv1.NewStreamServiceClient(conn).RaiseStreams(ctx, &roomdv1.RaiseStreamsRequest{Count: uint32(count)})
		return err
	})
}

// raiseStreams spreads the raises over a duration, and repeats each until it gets through or ctx ends.
func (r *run) raiseStreams(ctx context.Context, duration time.Duration) {
	for count := firstStreams + 1; count <= mostStreams; count++ {
		for wait := duration / time.Duration(mostStreams); ; wait = time.Second {
			if !pause(ctx, wait) {
				return
			}
			err := r.raise(count)
			if r.log.Info("fault", "what", raiseFault, "to", count, "error", err); err == nil {
				r.history.Fault(raiseFault)
				break
			}
		}
	}
}

func (r *run) followLogs(stream logstream.Number) {
	for next := uint64(1); pause(r.life, pollInterval/5); {
		if r.streams.asked.Load() < uint32(stream) {
			continue
		}
		if err := r.readLogs(stream, &next); r.life.Err() == nil {
			r.log.Info("the reader of logs starts again", "stream", stream, "next", next, "error", err)
		}
	}
}

// readLogs records a stream from a sequence on, until no message comes in time.
func (r *run) readLogs(stream logstream.Number, next *uint64) error {
	conn, err := r.site.dialNATS()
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
			if stream > firstStreams {
				r.streams.laterWrites.Add(1)
			}
		}
	}
	return nil
}
