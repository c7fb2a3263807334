package sim

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

// The faults of streams.
const (
	SickStream   Kind = "sick stream"   // the stream of the room's log takes no writes
	RaiseStreams Kind = "raise streams" // an operator adds two
)

// What the other streams do while one is sick.
const (
	RoomBesideSick  Symptom = "rooms on other streams when one fell sick"
	BegunBesideSick Symptom = "rooms created while a stream was sick"
	MovedBesideSick Symptom = "rooms that changed hosts while another stream was sick"
)

// addStreams gives half of all scenarios several streams, from the start or later.
func (s *Scenario) addStreams(random *rand.Rand) {
	if random.IntN(2) == 0 {
		return
	}
	near := func() time.Duration {
		return max(0, pick(random, s.Faults...).At-time.Second+upTo(random, 2*time.Second))
	}
	if s.Streams = pick[logstream.Number](random, 1, 2, 2, 3); s.Streams == 1 || random.IntN(3) == 0 {
		s.Faults = append(s.Faults, Fault{At: pick(random, 0, near()), Kind: RaiseStreams})
	}
	for range random.IntN(3) {
		length := pick(random, time.Second, 3*time.Second, 6*time.Second, 12*time.Second)
		s.Faults = append(s.Faults, Fault{At: near(), For: length, Kind: SickStream, Room: random.IntN(2)})
	}
}

// sickness is how a stream fails, and until when.
type sickness struct {
	until time.Duration
	// A stream with no leader refuses at once. One that is frozen answers nothing, and may serve a request once it
	// thaws. A leader that has lost its followers is frozen but for reads and plain checks.
	refuses, reads bool
}

var errNoLeader = errors.New("the stream has no leader")

func (j *jetStream) inject(f Fault) bool {
	if f.Kind == RaiseStreams {
		j.streams += 2
		return true
	}
	n, way := logstream.Of(j.roomIDs[f.Room]), j.random.IntN(3)
	j.sick[n] = sickness{until: max(j.sick[n].until, j.now+f.For), refuses: way == 0, reads: way == 1}
	for _, id := range j.roomIDs {
		if logstream.Of(id) != n {
			j.seen[RoomBesideSick]++
		}
	}
	return true
}

// request is a round trip to a stream.
func (m medium) request(ctx context.Context, n logstream.Number, writes bool, request []byte, serve func(abandoned bool)) error {
	var refusal error
	held := false
	err := m.roundTrip(ctx, request, func(abandoned bool) {
		switch sick := m.sick[n]; {
		case n > m.streams:
			m.must(errors.New("a request went to a stream that the cluster does not have"))
		case m.now >= sick.until || sick.reads && !writes:
			serve(abandoned)
		case sick.refuses:
			refusal = errNoLeader
		default:
			if held = true; m.random.IntN(4) == 0 {
				m.at(sick.until, nil, func() { serve(true) })
			}
		}
	})
	if deadline, ok := ctx.Deadline(); err == nil && held {
		if ok {
			task.Sleep(ctx, time.Until(deadline))
		}
		return context.DeadlineExceeded
	}
	return errors.Join(err, refusal)
}

// noteStored counts what a write shows of the streams that are well.
func (j *jetStream) noteStored(data []byte) {
	for n := range logstream.UpTo(j.streams) {
		if j.now < j.sick[n].until {
			if _, epoch, counter, _ := snapshot.Decode(data); epoch == 0 {
				j.seen[BegunBesideSick]++
			} else if epoch > 1 && counter == 1 {
				j.seen[MovedBesideSick]++
			}
			return
		}
	}
}

// Check is also when a process learns of a raise.
func (m medium) Check(ctx context.Context, n logstream.Number, thorough bool) error {
	err := m.request(ctx, n, thorough, nil, func(bool) {})
	if err == nil {
		*m.known = m.streams
	}
	return err
}

func (m medium) Streams() logstream.Number { return *m.known }
