package link

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/roomd-dev/roomd/internal/base/heartbeat"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
)

const (
	// A router that wakes later than it meant to by lateBy was not running.
	lateBy = 100 * time.Millisecond
	// listenEvery is how often it checks that, while a silence is new.
	listenEvery = 50 * time.Millisecond
)

// listener judges which hosts are silent. A silence counts only for time during
// which this router was running, and hearing some other host.
type listener struct {
	began      time.Time
	heardAgain task.Signal
	freshly    atomic.Bool // whether some host's silence is new

	// The pool's lock guards these.
	attentiveSince, dueAt time.Time
	deaf                  bool
}

// hearing is what a router hears of one host. The pool's lock guards what is not atomic.
type hearing struct {
	followedAt time.Time
	heard      atomic.Int64 // since the listener began, or 0
	// reading is set while a batch is being handled. The next waits for this router then, not for the host.
	reading     atomic.Bool
	silent      atomic.Bool
	silentSince time.Time

	routers   *clusterpb.RoutersHeard
	routersAt time.Time
}

func (p *Pool) noteHeard(peer *peer) {
	peer.heard.Store(int64(max(time.Since(p.began), 1)))
	if peer.reading.Store(false); peer.silent.Load() {
		p.heardAgain.Raise()
	}
}

func (p *Pool) heardAt(peer *peer) time.Time {
	if peer.reading.Load() {
		return time.Now()
	} else if heard := peer.heard.Load(); heard != 0 {
		return p.began.Add(time.Duration(heard))
	}
	return time.Time{}
}

// Listen judges the hosts' silence, and tells the hosts of it, until ctx ends.
func (p *Pool) Listen(ctx context.Context) {
	for p.HostSilence != task.Forever && ctx.Err() == nil {
		wait, changed := p.judge(time.Now())
		if changed {
			p.handler.Changed(presence.Change{Fleet: true})
		}
		task.Receive(ctx, p.heardAgain, wait)
	}
}

// FreshSilence reports whether some host has lately fallen silent.
func (p *Pool) FreshSilence() bool { return p.freshly.Load() }

func (p *Pool) judge(now time.Time) (wait time.Duration, changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var anyHeard time.Time
	for _, peer := range p.peers {
		anyHeard = later(anyHeard, p.heardAt(peer))
	}
	deaf := now.Sub(anyHeard) >= drain.SilentFrom
	if deaf || p.deaf || now.Sub(p.dueAt) > lateBy {
		p.attentiveSince = now
	}
	wait, freshly := drain.SilentFrom, false
	for _, peer := range p.peers {
		since := later(p.heardAt(peer), later(p.attentiveSince, peer.followedAt))
		// Hosts that a router loses together were last heard a little apart.
		silent := now.Sub(since) >= drain.SilentFrom && anyHeard.Sub(since) > 2*Beat
		changed = peer.silent.Swap(silent) != silent || silent && !since.Equal(peer.silentSince) || changed
		if peer.silentSince = since; !silent {
			wait = min(wait, drain.SilentFrom-now.Sub(since))
		}
		freshly = freshly || silent && peer.contact != drain.Refused && now.Sub(since) < 2*HostSilence
	}
	if p.freshly.Store(freshly); freshly || wait <= 0 {
		wait = listenEvery
	} else if deaf {
		wait = heartbeat.Interval
	}
	if p.deaf, p.dueAt = deaf, now.Add(wait); changed {
		for _, incarnation := range slices.Sorted(maps.Keys(p.peers)) {
			if stream := p.peers[incarnation].stream; stream != nil {
				stream.tellHearing()
			}
		}
	}
	return wait, changed
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// silence is called with the lock held. After a stall it may run before judge does.
func (p *Pool) silence(now time.Time, peer *peer) time.Duration {
	if !peer.silent.Load() || now.Sub(p.dueAt) > lateBy || p.heardAt(peer).After(peer.silentSince) {
		return 0
	}
	return now.Sub(peer.silentSince)
}

// describeHearing is called with the lock held.
func (p *Pool) describeHearing(now time.Time, peer *peer, host *drain.Host) {
	host.HeardAt, host.Silence = p.heardAt(peer), p.silence(now, peer)
	// Other routers may not have dialled a new host yet.
	if now.Sub(peer.upAt) >= RouterQuiet {
		host.Routers, host.RoutersAt = peer.routers, peer.routersAt
	}
}

// hearing is what to tell hosts now.
func (p *Pool) hearing() *clusterpb.Hearing {
	p.mu.RLock()
	defer p.mu.RUnlock()
	told, now := &clusterpb.Hearing{Router: p.Router}, time.Now()
	for incarnation, peer := range p.peers {
		if silence := p.silence(now, peer); silence > 0 {
			told.Silences = append(told.Silences, &clusterpb.Silence{Incarnation: incarnation, Ms: uint32(min(silence, 24*time.Hour).Milliseconds())})
		}
	}
	slices.SortFunc(told.Silences, func(a, b *clusterpb.Silence) int { return strings.Compare(a.GetIncarnation(), b.GetIncarnation()) })
	return told
}
