package link

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
)

// Handler receives what comes in over a pool's links. Calls for one link come in
// order, with no lock held, and must not block.
type Handler struct {
	Deliver func(*Stream, []*clusterpb.Delivery)
	// Ask must see to it that each gets Stream.Answer.
	Ask func(*Stream, []*clusterpb.Ask)
	// Changed is called when reports on rooms, or the state of a host, have changed.
	Changed func(presence.Change)
}

// Report is a host's latest report on a room, and the link that it came on.
type Report struct {
	*clusterpb.Report
	Stream *Stream
}

// Pool keeps a link to every host, and the hosts' reports. The reports of a
// broken link are forgotten.
type Pool struct {
	// HostSilence starts as the constant of that name, and may be changed before the first Follow.
	HostSilence time.Duration
	// Router is the name that hosts are told. It too may be set before the first Follow.
	Router string

	dial    Dialer
	log     *slog.Logger
	handler Handler
	dialers task.Group

	mu      sync.RWMutex
	peers   map[string]*peer    // by incarnation
	reports map[string][]Report // by room
	listener
}

type peer struct {
	stop    context.CancelFunc
	leased  bool
	contact drain.Contact
	stream  *Stream // nil unless it is up
	status  *clusterpb.HostStatus
	upAt    time.Time
	hearing
}

// NewPool makes a pool with no links.
func NewPool(dial Dialer, log *slog.Logger, handler Handler) *Pool {
	return &Pool{
		HostSilence: HostSilence, dial: dial, log: log, handler: handler, peers: map[string]*peer{}, reports: map[string][]Report{},
		listener: listener{began: time.Now(), heardAgain: task.NewSignal()},
	}
}

// Follow makes the pool keep links to these hosts and no others, until ctx ends.
func (p *Pool) Follow(ctx context.Context, hosts []presence.Host) {
	p.mu.Lock()
	defer p.mu.Unlock()
	listed := map[string]bool{}
	for _, host := range hosts {
		incarnation := host.Record.GetRef().GetIncarnation()
		listed[incarnation] = true
		if p.peers[incarnation] == nil {
			ctx, stop := context.WithCancel(ctx)
			peer := &peer{stop: stop, hearing: hearing{followedAt: time.Now()}}
			p.peers[incarnation] = peer
			p.dialers.Go(ctx, func() { p.maintain(ctx, peer, host.Record) })
		}
		p.peers[incarnation].leased = host.Leased
	}
	for incarnation, peer := range p.peers {
		if !listed[incarnation] {
			peer.stop()
			delete(p.peers, incarnation)
		}
	}
}

// Wait returns once every link has ended. No Follow may come after it.
func (p *Pool) Wait(ctx context.Context) { p.dialers.Wait(ctx) }

// redial is the pause between dials of a host. The first after a link breaks has none.
var redial = task.Backoff{First: 2 * time.Millisecond, Max: 2 * heartbeat.Interval}

func (p *Pool) maintain(ctx context.Context, peer *peer, host *clusterpb.HostRecord) {
	failures, warned := 0, false
	for ctx.Err() == nil {
		stream := &Stream{Host: host.GetRef(), queue: task.NewQueue[upstream](Backlog), hearing: p.hearing}
		stream.tellHearing()
		err := stream.run(ctx, p.dial, host, p.HostSilence, func(batch *clusterpb.HostBatch) {
			failures, warned = 0, false
			peer.reading.Store(true)
			p.receive(peer, stream, batch)
			p.noteHeard(peer)
		})
		contact := drain.Silent
		switch {
		case errors.Is(err, ErrRefused):
			contact = drain.Refused
		case failures == 0 && !errors.Is(err, heartbeat.ErrSilent):
			contact = drain.Dialing // one broken connection proves little until a redial has failed too
		}
		p.markBroken(peer, stream, contact)
		if !warned && contact != drain.Dialing && ctx.Err() == nil && !p.exitExpected(peer, contact) {
			warned = true
			p.log.Warn("a host does not answer", "host", host.GetRef().GetName(), "error", status.Convert(err).Message())
		}
		if failures++; contact == drain.Refused && !p.heardAt(peer).IsZero() {
			task.Sleep(ctx, redial.Max/2) // it has most likely died, and its rooms need the time
		} else if failures > 1 {
			task.Sleep(ctx, redial.Pause(failures-2))
		}
	}
}

// exitExpected reports whether a host is gone because it meant to go, or was gone before this router first dialled it.
func (p *Pool) exitExpected(peer *peer, contact drain.Contact) bool {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return contact == drain.Refused && (peer.status.GetShutdown() != nil || peer.status == nil && !peer.leased)
}

func (p *Pool) receive(peer *peer, stream *Stream, batch *clusterpb.HostBatch) {
	// Deliveries go first: a room's last frames come before the report that it has stopped.
	if deliveries := batch.GetDeliveries(); len(deliveries) > 0 {
		p.handler.Deliver(stream, deliveries)
	}
	if asks := batch.GetAsks(); len(asks) > 0 {
		p.handler.Ask(stream, asks)
	}
	if len(batch.GetReports()) == 0 && batch.GetStatus() == nil && batch.GetHeard() == nil {
		return
	}
	var change presence.Change
	p.mu.Lock()
	if hostStatus := batch.GetStatus(); hostStatus != nil {
		change.Fleet = peer.stream != stream || !proto.Equal(hostStatus, peer.status)
		if peer.stream != stream {
			peer.upAt = time.Now()
			stream.tellHearing() // it may have changed since the dial
		}
		peer.contact, peer.stream, peer.status = drain.Up, stream, hostStatus
	}
	if heard := batch.GetHeard(); heard != nil {
		peer.routers, peer.routersAt = heard, time.Now()
	}
	for _, report := range batch.GetReports() {
		p.forget(report.GetRoomId(), stream)
		if report.GetState() != clusterpb.ReportState_REPORT_STATE_GONE {
			p.reports[report.GetRoomId()] = append(p.reports[report.GetRoomId()], Report{report, stream})
		}
		change.Rooms = append(change.Rooms, report.GetRoomId())
	}
	p.mu.Unlock()
	if change.Fleet || len(change.Rooms) > 0 {
		p.handler.Changed(change)
	}
}

func (p *Pool) markBroken(peer *peer, stream *Stream, contact drain.Contact) {
	p.mu.Lock()
	change := presence.Change{Fleet: peer.contact != contact}
	if peer.stream == stream {
		for id := range p.reports {
			if p.forget(id, stream) {
				change.Rooms = append(change.Rooms, id)
			}
		}
	}
	peer.contact, peer.stream = contact, nil
	p.mu.Unlock()
	if change.Fleet {
		slices.Sort(change.Rooms)
		p.handler.Changed(change)
	}
}

// forget copies the room's list, since callers of Reports may still hold it.
func (p *Pool) forget(id string, stream *Stream) bool {
	reports := p.reports[id]
	i := slices.IndexFunc(reports, func(r Report) bool { return r.Stream == stream })
	switch {
	case i < 0:
		return false
	case len(reports) == 1:
		delete(p.reports, id)
	default:
		p.reports[id] = slices.Concat(reports[:i], reports[i+1:])
	}
	return true
}

// Reports returns every host's report on a room.
func (p *Pool) Reports(id string) []Report {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.reports[id]
}

// Reported lists the rooms that any host reports.
func (p *Pool) Reported() []string {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Keys(p.reports))
}

// Owner returns the report of a room's recorded host, at the recorded epoch
// or later. Its Report is nil if that host has sent no such report.
func (p *Pool) Owner(record *clusterpb.RoomRecord) Report {
	for _, report := range p.Reports(record.GetSpec().GetId()) {
		if report.Stream.Host.GetIncarnation() == record.GetHost().GetIncarnation() && report.GetEpoch() >= record.GetEpoch() {
			return report
		}
	}
	return Report{}
}

// Stream returns the link to a host, or nil unless it is up.
func (p *Pool) Stream(host *clusterpb.HostRef) *Stream {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if peer := p.peers[host.GetIncarnation()]; peer != nil {
		return peer.stream
	}
	return nil
}

// Fleet joins what presence knows of the hosts with what their links show.
func (p *Pool) Fleet(hosts []presence.Host) drain.Fleet {
	p.mu.RLock()
	defer p.mu.RUnlock()
	fleet, now := make(drain.Fleet, len(hosts)), time.Now()
	for i, host := range hosts {
		fleet[i] = &drain.Host{Record: host.Record, Leased: host.Leased, Drained: host.Drain, Rooms: host.Rooms, Ticks: host.Ticks, Deployed: host.Deployed}
		if peer := p.peers[host.Record.GetRef().GetIncarnation()]; peer != nil {
			fleet[i].Contact, fleet[i].Status = peer.contact, peer.status
			p.describeHearing(now, peer, fleet[i])
		}
	}
	return fleet
}

// Authorities is Fleet for external authorities, which have no link.
func Authorities(attached []presence.Host) drain.Fleet {
	fleet := make(drain.Fleet, len(attached))
	for i, authority := range attached {
		fleet[i] = drain.Authority(authority.Record, authority.Drain, authority.Rooms, authority.Ticks)
	}
	return fleet
}
