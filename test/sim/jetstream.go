package sim

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/snapshot"
)

const natsName = "nats"

var errMismatch = errors.New("wrong last sequence")

// jetStream is a model of the streams of logs. It forgets nothing, so that it can answer as of an earlier time.
type jetStream struct {
	*world
	logs    map[string][]message
	seq     uint64
	streams logstream.Number
	sick    map[logstream.Number]sickness
	// Until staleUntil, a deposed leader answers most reads, and knows only what was stored by staleAsOf.
	staleUntil, staleAsOf time.Duration
}

type message struct {
	at     time.Duration
	seq    uint64
	data   []byte // nil for a purge
	rollup bool
}

// log is a room's messages as they stood at a time.
func (j *jetStream) log(id string, asOf time.Duration) []message {
	log := j.logs[id]
	for len(log) > 0 && log[len(log)-1].at > asOf {
		log = log[:len(log)-1]
	}
	for i, m := range slices.Backward(log) {
		if m.data == nil {
			return log[i+1:]
		} else if m.rollup {
			return log[i:]
		}
	}
	return log
}

func (j *jetStream) read(id string) []message {
	current := j.log(id, j.now)
	if j.now >= j.staleUntil || j.random.IntN(4) == 0 {
		return current
	}
	stale := j.log(id, j.staleAsOf)
	if lastSeq(stale) != lastSeq(current) {
		j.seen[StaleRead]++
	}
	return stale
}

func lastSeq(log []message) uint64 {
	if len(log) == 0 {
		return 0
	}
	return log[len(log)-1].seq
}

// medium is one process's connection to the model.
type medium struct {
	*jetStream
	from  *process
	known *logstream.Number // how many streams the process knows of
}

func (j *jetStream) connect(from *process) medium { return medium{j, from, new(j.streams)} }

func (m medium) roundTrip(ctx context.Context, request []byte, serve func(abandoned bool)) error {
	return m.call(ctx, m.from, natsName, request, serve)
}

func (m medium) Swap(ctx context.Context, id string, expected uint64, data []byte, rollup bool) (uint64, error) {
	seq, refusal := uint64(0), errMismatch
	err := m.request(ctx, logstream.Of(id), true, data, func(abandoned bool) {
		if lastSeq(m.log(id, m.now)) != expected {
			m.seen[RefusedWrite]++
			return
		}
		if m.seq++; abandoned {
			m.seen[LateWrite]++
		}
		seq, refusal, m.logs[id] = m.seq, nil, append(m.logs[id], message{m.now, m.seq, data, rollup})
		m.history.Stored(id, data)
		m.noteStored(data)
		if out := m.route(m.from.name, natsName); m.now >= out.cutUntil {
			out.cutUntil = out.recutUntil
		}
	})
	if err != nil {
		if refusal == nil {
			m.seen[UnacknowledgedWrite]++
		}
		return 0, err
	}
	return seq, refusal
}

func (m medium) Last(ctx context.Context, id string) (uint64, []byte, error) {
	return m.get(ctx, id, func(log []message) int { return len(log) - 1 })
}

func (m medium) After(ctx context.Context, id string, after uint64) (uint64, []byte, error) {
	return m.get(ctx, id, func(log []message) int {
		return slices.IndexFunc(log, func(m message) bool { return m.seq > after })
	})
}

func (m medium) get(ctx context.Context, id string, pick func([]message) int) (uint64, []byte, error) {
	var log []message
	if err := m.request(ctx, logstream.Of(id), false, nil, func(bool) { log = m.read(id) }); err != nil {
		return 0, nil, err
	}
	if i := pick(log); i >= 0 {
		return log[i].seq, log[i].data, nil
	}
	return 0, nil, snapshot.ErrNoMessage
}

func (m medium) Purge(ctx context.Context, id string) error {
	return m.request(ctx, logstream.Of(id), true, nil, func(bool) { m.logs[id] = append(m.logs[id], message{at: m.now}) })
}

func (m medium) List(ctx context.Context, n logstream.Number) ([]string, error) {
	var ids []string
	if err := m.request(ctx, n, false, nil, func(bool) { ids = slices.Sorted(maps.Keys(m.logs)) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ids, func(id string) bool { return logstream.Of(id) != n || len(m.log(id, m.now)) == 0 }), nil
}

func (m medium) Publish(ctx context.Context, _ string, data []byte) error {
	return m.roundTrip(ctx, data, func(bool) {})
}

func (medium) Connected() bool { return true }
