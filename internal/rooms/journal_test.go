package rooms_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const changesEntry = clusterpb.EntryKind_ENTRY_KIND_CHANGES

func durabilitySeen(s *setup) { s.Durability = roomdv1.Durability_DURABILITY_SEEN }

// journal drives a match whose log may hold changes, and which has backends.
// It checks each entry that lands against the game as it stood at the cut.
// The game emits an event for each command named "pay", and echoes a backend's body.
type journal struct {
	*match
	entries []*clusterpb.Entry // the log: a snapshot, then changes
	bytes   int                // written so far

	// What the game has declared, beside its entities and blob.
	order   []string
	timers  map[string]int64
	emitted []string
	atCut   string

	streamDown bool
	stream     []*roomdv1.Event
	calls      map[rooms.Conn]*backendCall
	server     *remoteServer // nil unless an external authority runs the room
}

// backendCall is one attempt of a backend to have a command answered.
type backendCall struct {
	*roomdv1.SendCommandRequest
	response *roomdv1.SendCommandResponse
	refusal  *roomdv1.Error
}

// remoteServer is an external authority's connection, and what came down it.
type remoteServer struct {
	conn   rooms.Conn
	frames []*roomdv1.BindResponse
}

func newJournal(t failer, options ...func(*setup)) *journal {
	t.Helper()
	j := &journal{match: newMatch(t, options...)}
	j.resume()
	return j
}

// resume loses the host, and reattaches these players on the next.
func (j *journal) resume(players ...*player) {
	j.t.Helper()
	state := j.stored().GetState()
	j.order, j.timers, j.calls = nil, map[string]int64{}, map[rooms.Conn]*backendCall{}
	for _, e := range state.GetEntities() {
		j.order = append(j.order, e.GetId())
	}
	for _, timer := range state.GetTimers() {
		j.timers[timer.GetName()] = timer.GetDueUs()
	}
	changes := j.open()
	j.emitted = j.emitted[:j.room.Start().GetEmitted()]
	j.must(j.room.Begin(changes))
	j.pass()
	for _, p := range players {
		j.connect(p)
	}
	j.wait(0)
}

func (j *journal) newConn() rooms.Conn {
	j.lastConn++
	return rooms.Conn{Link: 1, ID: j.lastConn}
}

func (j *journal) connect(p *player) *player {
	p.conn, p.connected, p.entered = j.newConn(), true, false
	p.hello.Attempt++
	j.attached[p.conn] = p
	j.room.Attach(j.now, p.conn, &clusterpb.Attach{Actor: p.actor, Hello: proto.CloneOf(p.hello)})
	return p
}

func (j *journal) enter(actor string) *player {
	j.t.Helper()
	p := j.connect(j.newPlayer(actor))
	j.wait(2 * tick)
	equal(j.t, actor+" having entered", p.entered, true)
	j.forgetReceived()
	return p
}

func (j *journal) command(p *player, seq uint64, name string) {
	j.room.Command(p.conn, &roomdv1.Command{Seq: seq, Name: name, Answered: seq - 1})
}

func (j *journal) call(id, name string, body []byte) *backendCall {
	conn, c := j.newConn(), &backendCall{SendCommandRequest: &roomdv1.SendCommandRequest{RequestId: id, Name: name, Body: body}}
	j.calls[conn] = c
	j.room.Attach(j.now, conn, &clusterpb.Attach{Command: c.SendCommandRequest})
	return c
}

// makes has a ticking game make these changes in its next turn.
func (j *journal) makes(changes *roomdv1.Changes) {
	j.t.Helper()
	j.game.next = changes
	j.wait(tick * 3 / 2)
}

// wait lets time pass, waking the room only when it asks to be woken.
func (j *journal) wait(d time.Duration) {
	j.t.Helper()
	end := j.now.Add(d)
	for spins := 0; ; spins++ {
		j.pass()
		switch next := j.room.Next(j.now); {
		case spins > 100:
			j.t.Fatalf("the room asks to be woken at once, again and again")
		case next.IsZero() || next.After(end):
			j.now = end
			return
		case next.After(j.now):
			j.now, spins = next, 0
		}
	}
}

// pass is one pass of a host's loop.
func (j *journal) pass() {
	j.t.Helper()
	if turn := j.room.Turn(j.now); turn != nil {
		j.hand()
		j.answer(turn)
	}
	if entry := j.room.Cut(j.now); entry != nil {
		equal(j.t, "the write in flight at a cut", j.inFlight, nil)
		if j.inFlight = proto.CloneOf(entry); entry.GetKind() != clusterpb.EntryKind_ENTRY_KIND_FAILED {
			j.atCut = j.describeGame()
		}
	}
	j.hand()
	if !j.stalled {
		j.acknowledge()
	}
	if events := j.room.Unpublished(); len(events) > 0 && !j.streamDown {
		j.stream = append(j.stream, events...)
		j.room.Published(j.now, events[len(events)-1].GetCounter())
	}
}

func (j *journal) answer(turn *roomdv1.Turn) {
	j.t.Helper()
	changes, failedOn := j.game.turn(turn)
	if changes == nil {
		j.room.Fail("the game panicked", failedOn)
		return
	}
	for _, event := range turn.GetEvents() {
		if timer := event.GetTimer(); timer != nil && j.timers[timer.GetName()] == timer.GetDueUs() {
			delete(j.timers, timer.GetName())
		}
		command := event.GetCommand()
		if command.GetName() == "pay" {
			changes.Emit = append(changes.Emit, &roomdv1.Emit{Name: "pay"})
		}
		if len(command.GetBody()) > 0 {
			changes.Outcomes = append(changes.Outcomes, &roomdv1.Outcome{Event: event.GetId(), Answer: command.GetBody()})
		}
	}
	slices.SortFunc(changes.Outcomes, func(a, b *roomdv1.Outcome) int { return int(a.GetEvent() - b.GetEvent()) })
	j.note(changes)
	j.must(j.room.Apply(changes))
}

// note keeps track of changes, and gives each event a counter and a name that no other history has.
func (j *journal) note(changes *roomdv1.Changes) {
	for _, change := range changes.GetEntities() {
		if change.GetKind() != "" {
			j.order = append(j.order, change.GetId())
		} else if change.GetRemove() {
			j.order = slices.DeleteFunc(j.order, func(id string) bool { return id == change.GetId() })
		}
	}
	for _, name := range changes.GetCancelTimers() {
		delete(j.timers, name)
	}
	for _, timer := range changes.GetSetTimers() {
		j.timers[timer.GetName()] = timer.GetDueUs()
	}
	for _, e := range changes.GetEmit() {
		e.Counter, e.Name = uint64(len(j.emitted)+1), fmt.Sprint(e.GetName(), " in epoch ", j.epoch)
		j.emitted = append(j.emitted, e.GetName())
	}
}

func (j *journal) describeGame() string {
	var all []*roomdv1.Entity
	for _, id := range j.order {
		all = append(all, j.game.entities[id])
	}
	return describeDeclared(all, j.timers, strings.Join(j.game.ledger, " "), len(j.emitted)) + describeSeats(j.room.AllSeats())
}

// describeSeats leaves out what a log need not follow: the results that a client has had, and what Fail adds.
func describeSeats(snapshot *clusterpb.Snapshot) string {
	lines := slices.Clone(snapshot.GetReserved())
	for _, s := range snapshot.GetSeats() {
		lines = append(lines, fmt.Sprintln(s.GetActor(), s.GetSpectator(), s.GetSession(), s.GetApplied(), s.GraceEndsUs != nil, s.GetGraceEndsUs()))
	}
	return fmt.Sprint(lines)
}

func describeDeclared(all []*roomdv1.Entity, timers map[string]int64, blob string, emitted int) string {
	var lines []string
	for _, e := range all {
		lines = append(lines, fmt.Sprintf("%s %s %q %t %q", e.GetId(), e.GetKind(), describeFields(e.GetFields()), e.GetAudience() == nil, e.GetAudience().GetActors()))
	}
	return fmt.Sprint(lines, timers, blob, " emitted ", emitted)
}

// land puts the write in flight in the log, and does not notify the room.
func (j *journal) land() {
	j.t.Helper()
	entry := j.inFlight
	j.inFlight, j.writes, j.bytes = nil, j.writes+1, j.bytes+proto.Size(entry)
	if entry.GetKind() == changesEntry {
		j.entries = append(j.entries, entry)
		var err error
		j.log, err = rooms.Replay(j.entries[0], j.entries[1:])
		j.must(err)
	} else {
		j.entries, j.log = []*clusterpb.Entry{entry}, entry
	}
	if j.server != nil {
		return
	}
	stored, timers := j.stored(), map[string]int64{}
	for _, timer := range stored.GetState().GetTimers() {
		timers[timer.GetName()] = timer.GetDueUs()
	}
	got := describeDeclared(stored.GetState().GetEntities(), timers, string(stored.GetState().GetBlob()), int(stored.GetEmitted()))
	equal(j.t, "what the log amounts to", got+describeSeats(stored), j.atCut)
}

func (j *journal) acknowledge() {
	j.t.Helper()
	if j.inFlight != nil {
		j.land()
		j.room.Stored(j.now)
		j.hand()
	}
}

func (j *journal) unstallWrites() {
	j.t.Helper()
	j.stalled = false
	j.acknowledge()
	j.wait(0)
}

// hand passes output on. As a router does, it drops what is for a connection that has ended.
func (j *journal) hand() {
	j.t.Helper()
	j.must(j.room.CheckIndexes())
	for _, d := range j.room.Output() {
		for _, to := range d.To {
			switch p, c := j.attached[to.Conn], j.calls[to.Conn]; {
			case p != nil:
				p.receive(d, to)
			case c != nil && d.Error != nil:
				c.refusal = d.Error
			case c != nil:
				equal(j.t, "an earlier response to the call", c.response, nil)
				c.response = new(roomdv1.SendCommandResponse)
				j.must(proto.Unmarshal(d.Payload, c.response))
			case j.server != nil && to.Conn == j.server.conn:
				frame := new(roomdv1.BindResponse)
				j.must(proto.Unmarshal(d.Payload, frame))
				j.server.frames = append(j.server.frames, frame)
			}
		}
	}
	if report := j.room.Report(); report != nil {
		j.report = report
	}
}

// showsTheLog checks that a player's replica is its view of what is stored: no more, and no less.
func (j *journal) showsTheLog(p *player, ids ...string) {
	j.t.Helper()
	got, want := map[string]string{}, map[string]string{}
	for e := range p.view.All() {
		got[e.ID] = describeFields(e.Fields)
	}
	for _, e := range j.stored().GetState().GetEntities() {
		if maySee(e.GetAudience(), p.actor) {
			want[e.GetId()] = describeFields(e.GetFields())
		}
	}
	if !maps.Equal(got, want) {
		j.t.Fatalf("%s is shown %q, and the log holds %q", p.actor, got, want)
	}
	if ids != nil {
		same(j.t, p.actor+" is shown", slices.Sorted(maps.Keys(got)), ids...)
	}
}

func (j *journal) streamed() (names []string) {
	for _, e := range j.stream {
		names = append(names, e.GetId()+" "+e.GetEmitted().GetName())
	}
	return names
}
