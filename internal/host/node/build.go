package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/game/engine"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// aloneFor is how long a room runs apart after a crash.
	aloneFor = 5 * time.Minute
	// maxAlone bounds a build's processes for such rooms. Further rooms share them.
	maxAlone = 8
	// spareLife is how long a spare process waits to be needed.
	spareLife = 5 * time.Second
)

var errClosed = errors.New("the build has been stopped")

// Build is a bundle and its processes. It implements engine.Isolated.
type Build struct {
	runtime     *Runtime
	bundle      []byte
	debugging   bool
	trial       bool
	log         *slog.Logger
	description description
	running     sync.WaitGroup
	blamed      task.Signal

	mu       sync.Mutex
	shared   []*process
	alone    []*process
	spare    *process
	suspects map[string]time.Time // until when each room runs alone
	lastUsed time.Time            // when a shared process was last seen with a room, or zero while the build loads
	closed   bool
}

// Load starts a bundle, and returns once it is ready for rooms. The caller closes it.
func (r *Runtime) Load(ctx context.Context, bundle []byte, log *slog.Logger) (*Build, error) {
	b := &Build{runtime: r, bundle: bundle, debugging: r.Debugging, log: log}
	if r.Debugging {
		return b.load(ctx, 1)
	}
	return b.load(ctx, r.Processes)
}

// LoadForTrial is Load with one process, no log and no debugger. It leaves the cores to live play.
func (r *Runtime) LoadForTrial(ctx context.Context, bundle []byte) (*Build, error) {
	return (&Build{runtime: r, bundle: bundle, trial: true}).load(ctx, 1)
}

func (b *Build) load(ctx context.Context, processes int) (_ *Build, err error) {
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	b.suspects, b.blamed = map[string]time.Time{}, task.NewSignal()
	for range processes {
		p, err := b.spawn(false)
		if err != nil {
			return nil, err
		}
		b.mu.Lock()
		b.shared = append(b.shared, p)
		b.mu.Unlock()
	}
	for _, p := range b.shared {
		select {
		case <-p.loaded:
			b.description = p.description
		case <-p.done:
			return nil, p.cause.err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lastUsed = time.Now()
	return b, nil
}

// Isolated marks a Build as an engine.Isolated.
func (*Build) Isolated() {}

// Describe returns what the build declares.
func (b *Build) Describe() (*roomdv1.Game, []*roomdv1.RoomType, error) {
	return b.description.game, b.description.types, nil
}

// Close ends every process, and waits for that. Calls under way fail.
func (b *Build) Close() {
	b.mu.Lock()
	b.closed = true
	all := append(slices.Concat(b.shared, b.alone), b.spare)
	b.mu.Unlock()
	for _, p := range all {
		if p != nil {
			p.kill(errUnneeded)
		}
	}
	b.running.Wait()
}

// Suspect has a room's next instances run alone for a while.
func (b *Build) Suspect(room string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(b.suspects, func(_ string, until time.Time) bool { return now.After(until) })
	b.suspects[room] = now.Add(aloneFor)
}

// Blamed is raised when a process has hung or crashed while it ran a room.
func (b *Build) Blamed() task.Signal { return b.blamed }

// crashed notes the end of a process that was running a room's instance, or none.
func (b *Build) crashed(p *process, culprit *instance) {
	attributes := []any{"error", p.cause.Cause, "rooms", p.count()}
	if culprit != nil {
		b.Suspect(culprit.room)
		b.blamed.Raise()
		attributes = append(attributes, "room", culprit.room)
	}
	if !b.trial {
		b.runtime.crashes.Add(1)
		b.log.Error("a Node process has ended; its rooms go on in others", attributes...)
	}
}

// place makes an instance for a room, in the process that is to run it.
func (b *Build) place(room string) (i *instance, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, errClosed
	}
	i = &instance{room: room, reply: make(chan frame, 1), fromRooms: map[uint64]string{}}
	if until := b.suspects[room]; time.Now().Before(until) && !b.debugging {
		i.aloneUntil = until
		i.process, err = b.aloneProcess()
	} else {
		i.process, err = b.sharedProcess()
	}
	if err != nil {
		return nil, err
	}
	i.enter()
	return i, nil
}

func byCount(a, b *process) int { return cmp.Compare(a.count(), b.count()) }

// sharedProcess is called with the lock held.
func (b *Build) sharedProcess() (*process, error) {
	for n, p := range b.shared {
		if !p.ended() && !p.retired {
			continue
		}
		if p, b.spare = b.spare, nil; p == nil || p.ended() {
			var err error
			if p, err = b.spawn(false); err != nil {
				return nil, err
			}
		}
		b.shared[n] = p
	}
	b.lastUsed = time.Now()
	return slices.MinFunc(b.shared, byCount), nil
}

// aloneProcess is called with the lock held.
func (b *Build) aloneProcess() (*process, error) {
	if b.alone = slices.DeleteFunc(b.alone, (*process).ended); len(b.alone) == maxAlone {
		return slices.MinFunc(b.alone, byCount), nil
	}
	p, err := b.spawn(true)
	if err == nil {
		b.alone = append(b.alone, p)
	}
	return p, err
}

// vacated ends a process for suspect rooms, if it has none left.
func (b *Build) vacated(p *process) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.count() == 0 && !b.closed {
		b.alone = slices.DeleteFunc(b.alone, func(other *process) bool { return other == p })
		b.running.Go(func() { p.kill(errUnneeded) })
	}
}

// retireIfIdle ends a shared process, if no room has used any of them for IdleLife.
func (b *Build) retireIfIdle(p *process) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.ContainsFunc(b.shared, func(p *process) bool { return p.count() > 0 }) {
		b.lastUsed = time.Now()
	} else if !b.lastUsed.IsZero() && time.Since(b.lastUsed) > b.runtime.IdleLife && slices.Contains(b.shared, p) && !p.retired && !b.closed {
		p.retired = true
		b.running.Go(func() { p.kill(errUnneeded) })
	}
}

// prepareSpare starts a process to take the place of the next shared one that ends.
func (b *Build) prepareSpare() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || b.spare != nil {
		return
	}
	spare, err := b.spawn(false)
	if err != nil {
		return // it is tried again, and reported, if it is needed
	}
	b.spare = spare
	time.AfterFunc(spareLife, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.spare == spare && !b.closed {
			b.spare = nil
			b.running.Go(func() { spare.kill(errUnneeded) })
		}
	})
}

// print logs a line of the game's output.
func (b *Build) print(from folder, payload []byte) {
	var line logLine
	var level slog.Level
	if b.trial || json.Unmarshal(payload, &line) != nil || level.UnmarshalText([]byte(line.Level)) != nil {
		return
	}
	ctx, record := context.Background(), slog.NewRecord(time.Now(), level, GameOutput, 0)
	if line.Room != "" {
		record.Add("room", line.Room)
	}
	if line.At != "" {
		record.Add("at", from.tidy(line.At))
	}
	if record.Add("text", from.tidy(line.Text)); b.runtime.AllOutput || b.log.Enabled(ctx, level) {
		_ = b.log.Handler().Handle(ctx, record)
	}
}

// GameOutput is the message under which a host logs what a game prints.
const GameOutput = "game output"

var _ engine.Isolated = (*Build)(nil)
