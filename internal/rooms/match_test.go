package rooms_test

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The declaration that a test starts from.
const (
	tick           = 100 * time.Millisecond
	interval       = time.Second
	grace          = 5 * time.Second
	emptyTimeout   = time.Minute
	maxUnprotected = 3 * time.Second
)

// failer is what *testing.T and *rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// match drives a room as a host does, with a clock, a log and a game of its own.
type match struct {
	t     failer
	now   time.Time
	epoch uint32
	room  *rooms.Room
	game  *authority

	log      *clusterpb.Entry // the last stored
	inFlight *clusterpb.Entry
	stalled  bool // writes wait for store
	writes   int
	report   *clusterpb.Report

	attached map[rooms.Conn]*player
	lastConn uint64
	sessions int
}

// setup is what a room is created with.
type setup struct {
	*roomdv1.RoomType
	reserved []string
}

func eventDriven(s *setup) { s.TickRate = 0 }

func newMatch(t failer, options ...func(*setup)) *match {
	t.Helper()
	s := &setup{RoomType: &roomdv1.RoomType{
		Name: "duel", Game: "script", TickRate: uint32(time.Second / tick), Capacity: 4, Spectators: 1,
		SnapshotInterval: durationpb.New(interval), Grace: durationpb.New(grace), EmptyTimeout: durationpb.New(emptyTimeout),
		MaxUnprotected: durationpb.New(maxUnprotected), Notice: durationpb.New(time.Second),
		OnGraceEnd: roomdv1.GraceEndPolicy_GRACE_END_POLICY_RELEASE_SEAT,
	}}
	for _, option := range options {
		option(s)
	}
	m := &match{t: t, now: time.Unix(1_000_000, 0)}
	var err error
	m.log, err = rooms.First(&clusterpb.Spec{Id: "room", Type: s.RoomType, CreatedAt: timestamppb.New(m.now)}, nil, nil, s.reserved)
	m.must(err)
	m.move()
	return m
}

func (m *match) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatalf("%v", err)
	}
}

// open loses the room as it is, and starts the next epoch from the log.
func (m *match) open() *roomdv1.Changes {
	m.t.Helper()
	for _, p := range m.attached {
		p.connected, p.entered = false, false
	}
	m.epoch++
	m.attached, m.inFlight, m.stalled = map[rooms.Conn]*player{}, nil, false
	var err error
	m.room, err = rooms.Open(m.log, m.epoch)
	m.must(err)
	var changes *roomdv1.Changes
	m.game, changes = startAuthority(m.room.Start())
	return changes
}

// move takes the room to a new host, and reattaches these players as a router would.
func (m *match) move(players ...*player) {
	m.t.Helper()
	changes := m.open()
	m.must(m.room.Begin(changes))
	m.step()
	for _, p := range players {
		p.connect()
	}
	m.run(0)
}

// step is one pass of a host's loop.
func (m *match) step() {
	m.t.Helper()
	if turn := m.room.Turn(m.now); turn != nil {
		m.deliver()
		if changes, event := m.game.turn(turn); changes == nil {
			m.room.Fail("the game panicked", event)
		} else if err := m.room.Apply(changes); err != nil {
			m.room.Fail(err.Error(), 0)
		}
	}
	if entry := m.room.Cut(m.now); entry != nil {
		if m.inFlight != nil {
			m.t.Fatalf("an entry was cut while another was in flight")
		}
		m.inFlight = proto.CloneOf(entry)
	}
	m.deliver()
	if !m.stalled {
		m.store()
	}
}

// store lets the write in flight, if any, reach the log.
func (m *match) store() {
	m.t.Helper()
	if m.inFlight != nil {
		m.log, m.inFlight = m.inFlight, nil
		m.writes++
		m.room.Stored(m.now)
		m.deliver()
	}
}

func (m *match) stall() { m.stalled = true }

func (m *match) unstall() {
	m.t.Helper()
	m.stalled = false
	m.store()
	m.run(0)
}

// run lets time pass, waking the room only when it asks to be woken.
func (m *match) run(d time.Duration) {
	m.t.Helper()
	end := m.now.Add(d)
	for spins := 0; ; spins++ {
		m.step()
		switch next := m.room.Next(m.now); {
		case spins > 100:
			m.t.Fatalf("the room asks to be woken at once, again and again")
		case next.IsZero() || next.After(end):
			m.now = end
			return
		case next.After(m.now):
			m.now, spins = next, 0
		}
	}
}

// turn runs the room until a turn that is asked for now has surely come.
func (m *match) turn() {
	m.t.Helper()
	m.run(tick * 3 / 2)
}

// does has the game make these changes in its next turn.
func (m *match) does(changes *roomdv1.Changes) {
	m.t.Helper()
	m.game.next = changes
	m.turn()
}

func (m *match) deliver() {
	m.t.Helper()
	m.must(m.room.CheckIndexes())
	for _, d := range m.room.Output() {
		for _, to := range d.To {
			p := m.attached[to.Conn]
			if p == nil {
				m.t.Fatalf("the room sent to a connection that has ended")
			}
			p.receive(d, to)
		}
	}
	if report := m.room.Report(); report != nil {
		m.report = report
	}
}

// seat brings new players in, and forgets the frames and events that this causes.
func (m *match) seat(actors ...string) []*player {
	m.t.Helper()
	var players []*player
	for _, actor := range actors {
		players = append(players, m.join(actor))
	}
	m.turn()
	for _, p := range players {
		if !p.entered {
			m.t.Fatalf("%s did not enter, and received %q", p.actor, p.received)
		}
	}
	m.forgetReceived()
	return players
}

// pair seats ann and bob.
func (m *match) pair() (ann, bob *player) {
	m.t.Helper()
	players := m.seat("ann", "bob")
	return players[0], players[1]
}

func (m *match) forgetReceived() {
	m.game.received = nil
	for _, p := range m.attached {
		p.received = nil
	}
}

// gameReceives checks all that the game has received since the last check.
func (m *match) gameReceives(want ...string) {
	m.t.Helper()
	same(m.t, "the game received", m.game.received, want...)
	m.game.received = nil
}

func (m *match) stored() *clusterpb.Snapshot {
	m.t.Helper()
	snapshot, err := rooms.Decode(m.log)
	m.must(err)
	return snapshot
}

func (m *match) storedSeats() []string {
	var actors []string
	for _, seat := range m.stored().GetSeats() {
		actors = append(actors, seat.GetActor())
	}
	return actors
}

func (m *match) endedAs(kind clusterpb.EntryKind, state clusterpb.ReportState) {
	m.t.Helper()
	if !m.room.Done() || m.log.GetKind() != kind || m.report.GetState() != state {
		m.t.Fatalf("done is %t, the log ends in %s and the report is %s: want true, %s and %s",
			m.room.Done(), m.log.GetKind(), m.report.GetState(), kind, state)
	}
}

func (m *match) closedAs(reason roomdv1.CloseReason) {
	m.t.Helper()
	m.endedAs(clusterpb.EntryKind_ENTRY_KIND_TOMBSTONE, clusterpb.ReportState_REPORT_STATE_CLOSED)
	equal(m.t, "the tombstone's reason", m.log.GetEnding().GetReason(), reason)
	equal(m.t, "the reported reason", m.report.GetEnding().GetReason(), reason)
}

func same(t failer, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s %q, want %q", what, got, want)
	}
}

func equal[T comparable](t failer, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
