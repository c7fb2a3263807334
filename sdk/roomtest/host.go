package roomtest

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	// awaitTimeout is how much simulated time a room gets for something that takes a few ticks.
	awaitTimeout = time.Hour
	// maxSpins is how often a room may run with no time passing.
	maxSpins = 100_000
)

// Failover loses the room's host at this moment. Under the policy room.LossClose,
// that closes the room. Otherwise a fresh instance of the game resumes from the
// last snapshot, and runs the tick or two that it takes for connected players
// to be back and for their commands since that snapshot to be applied again.
// A room of durability room.DurabilitySeen resumes with all that anyone saw.
func (r *Room) Failover() {
	r.t.Helper()
	r.mustBeOpen("fail over")
	if r.declared.GetOnLoss() != roomdv1.LossPolicy_LOSS_POLICY_CLOSE {
		r.check("resume the room", r.resume(r.game))
		return
	}
	snapshot, err := rooms.Decode(r.replayed())
	r.check("read the last snapshot", err)
	r.final = snapshot.GetState()
	r.tick, r.timeUS = snapshot.GetTick(), snapshot.GetTimeUs()
	r.stored.Ending = cmp.Or(snapshot.GetEnding(), &roomdv1.Ending{Reason: roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST})
	r.publish()
	for _, p := range r.players {
		if p.connected() {
			p.end(&roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED})
		}
	}
	r.cluster.flush()
}

// Transfer moves the room as a drain would: the game gets its notice and plays
// on for Type.Notice, and then a fresh instance takes over with nothing lost.
func (r *Room) Transfer() {
	r.t.Helper()
	r.check("transfer the room", r.Upgrade(r.game))
}

// Upgrade is Transfer to another build of the game. If that build cannot resume
// the room, it plays on under the old one, and the error says why.
func (r *Room) Upgrade(build room.Game) error {
	r.t.Helper()
	r.mustBeOpen("transfer")
	if _, _, err := engineOf(r.t, build).Describe(); err != nil {
		return err
	}
	if build.Name != r.game.Name {
		return fmt.Errorf("the room runs game %q, not %q", r.game.Name, build.Name)
	}
	r.core.Notice(r.cluster.now, 1, &roomdv1.Notice{
		Action: roomdv1.NoticeAction_NOTICE_ACTION_TRANSFER, Reason: "drain", Left: r.declared.GetNotice(),
	})
	r.run(r.declared.GetNotice().AsDuration()+awaitTimeout, func() bool { return r.warned })
	r.core.Stop(clusterpb.EntryKind_ENTRY_KIND_RELEASED)
	r.await("the room to stop", r.core.Done)
	if r.closed() {
		return nil
	}
	err := r.resume(build)
	if err != nil {
		r.check("take the room back", r.resume(r.game))
	}
	return err
}

// resume starts a new epoch from the log, and waits for its players. After an error the log is untouched.
func (r *Room) resume(build room.Game) error {
	r.t.Helper()
	err := r.open(build)
	if err == nil {
		r.awaitStart()
	}
	return err
}

func (r *Room) open(build room.Game) error {
	r.t.Helper()
	core, err := rooms.Open(r.replayed(), r.epoch+1)
	if err != nil {
		return err
	}
	start := core.Start()
	if core.Lingers() {
		err = core.Linger()
	} else {
		err = r.start(build, core)
	}
	if err != nil {
		return err
	}
	r.game, r.core, r.warned = build, core, false
	r.epoch, r.tick, r.timeUS = r.epoch+1, start.GetTick(), start.GetTimeUs()
	for _, p := range r.players {
		if p.connected() {
			p.attach()
		}
	}
	return nil
}

func (r *Room) start(build room.Game, core *rooms.Room) error {
	instance, changes, err := engineOf(r.t, build).Start(core.Start())
	if err != nil {
		return err
	}
	if err := core.Begin(changes); err != nil {
		return err
	}
	if r.instance != nil {
		r.instance.Close()
	}
	r.instance = instance
	return nil
}

func (r *Room) awaitStart() {
	r.t.Helper()
	from := r.tick
	r.await("the room to start", func() bool {
		return (r.tick > from || r.core.Lingers()) && !slices.ContainsFunc(r.players, (*Player).catchingUp)
	})
}

// running is the room under its current epoch, or nil once it is closed.
func (r *Room) running() *rooms.Room {
	if r.closed() {
		return nil
	}
	return r.core
}

func (r *Room) mustBeOpen(action string) {
	r.t.Helper()
	if r.closed() {
		r.t.Fatalf("roomtest: %s: %v", action, r.errClosed())
	}
}

// await runs the room until done holds or the room closes.
func (r *Room) await(what string, done func() bool) {
	r.t.Helper()
	r.run(awaitTimeout, done)
	if !done() && !r.closed() {
		r.t.Fatalf("roomtest: waited %v of simulated time for %s", awaitTimeout, what)
	}
}

// run runs the room until done holds, the room stops, or it has nothing more to
// do within the given time.
func (r *Room) run(within time.Duration, done func() bool) {
	r.t.Helper()
	r.cluster.run(within, func() bool { return done() || r.closed() || r.core.Done() })
}

func (r *Room) turn() {
	r.t.Helper()
	turn := r.core.Turn(r.cluster.now)
	if turn == nil {
		return
	}
	r.tick, r.timeUS = turn.GetTick(), turn.GetTimeUs()
	changes, err := r.instance.Turn(turn)
	if err == nil {
		err = r.core.Apply(changes)
	}
	if err != nil {
		r.check(fmt.Sprintf("run tick %d", r.tick), err)
	}
}

// flush stores what is due, and hands players what the room has sent.
func (r *Room) flush() {
	r.t.Helper()
	r.noteFaults()
	if r.closed() {
		return
	}
	for entry := r.core.Cut(r.cluster.now); entry != nil; entry = r.core.Cut(r.cluster.now) {
		r.store(entry)
		r.core.Stored(r.cluster.now)
	}
	r.publish()
	r.cluster.send(r.core, r.core.Asks(r.cluster.now))
	r.core.Replies()
	if report := r.core.Report(); report != nil {
		r.warned = report.GetNoticeOver()
	}
	for _, delivery := range r.core.Output() {
		for _, to := range delivery.To {
			if i := slices.IndexFunc(r.players, func(p *Player) bool { return p.conn == to.Conn }); i >= 0 {
				r.players[i].receive(delivery, to)
			} else if to.Conn == r.backend.conn {
				r.answerBackend(delivery)
			} else {
				r.cluster.answerTrip(to.Conn, delivery)
			}
		}
	}
	for _, p := range r.players {
		p.sendCommands()
	}
}

// store appends to the log. A snapshot replaces all before it.
func (r *Room) store(entry *clusterpb.Entry) {
	if entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_CHANGES {
		r.changes = append(r.changes, entry)
		return
	}
	r.stored, r.changes = entry, nil
}

// replayed makes the log the one snapshot that a claim would make of it, and returns that.
func (r *Room) replayed() *clusterpb.Entry {
	if len(r.changes) > 0 {
		entry, err := rooms.Replay(r.stored, r.changes)
		r.check("replay the log", err)
		r.store(entry)
	}
	return r.stored
}
