package rooms_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func hideRoster(s *setup) { s.HideRoster = true }

func TestAHiddenRosterTellsEachClientOfItsOwnSeatAlone(t *testing.T) {
	j := newJournal(t, hideRoster, func(s *setup) { s.OnGraceEnd = roomdv1.GraceEndPolicy_GRACE_END_POLICY_CLOSE_ROOM })
	ann, bob, cy := j.enter("ann"), j.enter("robert"), j.enter("cynthia")
	cy.leave()
	bob.drop()
	j.wait(2 * tick)
	j.connect(bob)
	j.wait(2 * tick)
	bob.receives("entered reconnect", "returned robert")
	ann.receives()
	j.resume(ann, bob)
	j.wait(2 * tick)
	equal(t, "the seats in ann's entry", len(ann.entry.GetSeats()), 1)
	equal(t, "the seat in ann's entry", ann.entry.GetSeats()[0].GetActor(), "ann")
	bob.drop()
	j.wait(2 * grace)
	equal(t, "the ending's detail", ann.ending.GetDetail(), "a player did not return")
	if bytes.Contains(ann.wire, []byte("robert")) || bytes.Contains(ann.wire, []byte("cynthia")) {
		t.Errorf("ann was sent another's name: %q", ann.wire)
	}
}

func TestAHiddenRosterIsReportedAsCountsAFewTimesASecond(t *testing.T) {
	j := newJournal(t, hideRoster, eventDriven, func(s *setup) { s.Capacity, s.reserved = 200, []string{"late"} })
	reports := map[*clusterpb.Report]bool{}
	for i := range 100 {
		j.connect(j.newPlayer(fmt.Sprint("player ", i)))
		j.wait(10 * time.Millisecond)
		reports[j.report] = true
	}
	j.wait(time.Second / 4)
	if want := (&clusterpb.Roster{Counts: &clusterpb.SeatCounts{Players: 100, Reserved: 1}}); !proto.Equal(j.report.GetRoster(), want) || len(reports) > 5 {
		t.Errorf("%d reports in a second ended in %v, want at most 5 and %v", len(reports), j.report.GetRoster(), want)
	}
}

func TestTheHostOfAHiddenRosterTakesOnlyReservedGuests(t *testing.T) {
	invited, other := "guest-"+strings.Repeat("a", 30), "guest-"+strings.Repeat("b", 30)
	j := newJournal(t, hideRoster, func(s *setup) { s.reserved = []string{invited} })
	guest, stranger := j.enter(invited), j.connect(j.newPlayer(other))
	j.wait(2 * tick)
	stranger.receives("refused forbidden")
	j.resume(guest)
	j.wait(2 * tick)
	guest.receives("entered failover")
}

// lobby drives a room with no tick rate, and counts what it sends and stores. Its game gives each seat an
// entity of its own and a group, answers a command with a message to that group, and takes both away at a leave.
type lobby struct {
	t    testing.TB
	room *rooms.Room
	now  time.Time
	log  []*clusterpb.Entry

	entered, refused, frames, sent, stored int
}

func newLobby(t testing.TB, options ...func(*setup)) *lobby {
	m := newMatch(t, append(options, hideRoster, eventDriven, func(s *setup) { s.Capacity, s.Grace.Seconds = limits.HiddenSeats, 1e6 })...)
	l := &lobby{t: t, now: m.now, log: []*clusterpb.Entry{m.log}}
	l.failOver(2)
	return l
}

func (l *lobby) failOver(epoch uint32) {
	entry, err := l.log[0], error(nil)
	if len(l.log) > 1 {
		entry, err = rooms.Replay(entry, l.log[1:])
	}
	if err == nil {
		l.room, err = rooms.Open(entry, epoch)
	}
	if err == nil {
		err = l.room.Begin(&roomdv1.Changes{State: l.room.Start().GetState()})
	}
	if err != nil {
		l.t.Fatal(err)
	}
	l.settle()
}

func (l *lobby) attach(n int, actor string, resume bool) {
	l.room.Attach(l.now, rooms.Conn{ID: uint64(n)}, &clusterpb.Attach{Actor: actor, Hello: &roomdv1.Hello{Session: fmt.Sprintf("%064d", n), Resume: resume}})
}

// settle runs the room until it has nothing to do at once, and then lets a tenth of a second pass.
func (l *lobby) settle() {
	for busy := true; busy; {
		turn := l.room.Turn(l.now)
		if turn != nil {
			if err := l.room.Apply(answerInLobby(turn)); err != nil {
				l.t.Fatal(err)
			}
		}
		entry := l.room.Cut(l.now)
		if busy = turn != nil || entry != nil; entry != nil {
			if entry.GetKind() != changesEntry {
				l.log = nil
			}
			l.log, l.stored = append(l.log, entry), l.stored+proto.Size(entry)
			l.room.Stored(l.now)
		}
		for _, d := range l.room.Output() {
			l.frames, l.sent = l.frames+len(d.To), l.sent+len(d.To)*len(d.Payload)
			if d.Kind == clusterpb.DeliveryKind_DELIVERY_KIND_ENTERED {
				l.entered += len(d.To)
			} else if d.Error.GetCode() == roomdv1.ErrorCode_ERROR_CODE_ROOM_FULL {
				l.refused++
			}
		}
	}
	l.now = l.now.Add(time.Second / 10)
}

func answerInLobby(turn *roomdv1.Turn) *roomdv1.Changes {
	changes := new(roomdv1.Changes)
	for _, event := range turn.GetEvents() {
		changes.Handled = event.GetId()
		if actor := event.GetJoin().GetActor(); actor != "" {
			changes.Entities = append(changes.Entities, spawn(actor, only(actor), field("n", 1)))
			changes.Viewers = append(changes.Viewers, &roomdv1.Viewer{Actor: actor, Groups: []string{actor}})
		} else if actor := event.GetCommand().GetActor(); actor != "" {
			changes.Messages = append(changes.Messages, &roomdv1.OutgoingMessage{
				Event: event.GetId(), Audience: &roomdv1.Audience{Groups: []string{actor}}, Message: &roomdv1.Message{Name: "hello"},
			})
		} else if actor := event.GetLeft().GetActor(); actor != "" {
			changes.Entities, changes.Viewers = append(changes.Entities, remove(actor)), append(changes.Viewers, &roomdv1.Viewer{Actor: actor})
		}
	}
	return changes
}

// visit has players join, send a command, drop, come back and leave, one at a time.
func (l *lobby) visit(players int) {
	actor := func(n int) string { return fmt.Sprintf("player %05d", n) }
	for _, step := range []func(int){
		func(n int) { l.attach(n, actor(n), false) },
		func(n int) { l.room.Command(rooms.Conn{ID: uint64(n)}, &roomdv1.Command{Seq: 1, Name: "greet"}) },
		func(n int) { l.room.Detach(l.now, rooms.Conn{ID: uint64(n)}) },
		func(n int) { l.attach(n, actor(n), true) },
		func(n int) { l.room.Leave(rooms.Conn{ID: uint64(n)}) },
	} {
		for n := range players {
			step(n)
			l.settle()
		}
	}
	equal(l.t, "the entries", l.entered, 2*players)
}

func TestALobbysFramesAndStoredBytesGrowInLineWithItsSeats(t *testing.T) {
	const few, many = 1000, 4000
	for name, durability := range map[string]func(*setup){"snapshot": func(*setup) {}, "seen": durabilitySeen} {
		small, large := newLobby(t, durability), newLobby(t, durability)
		small.visit(few)
		large.visit(many)
		for what, counts := range map[string][2]int{"frames": {small.frames, large.frames}, "bytes sent": {small.sent, large.sent}, "bytes stored": {small.stored, large.stored}} {
			// The first thousand seats are cheaper to store, since any room takes 64 deltas to a snapshot.
			if was, is := float64(counts[0])/few, float64(counts[1])/many; is > 1.6*was {
				t.Errorf("under %s, each of %d seats cost %.0f %s, and each of %d cost %.0f", name, few, was, what, many, is)
			}
		}
	}
}

func TestAFullLobbyFillsAtOnceAndComesBackAtOnce(t *testing.T) {
	l := newLobby(t, durabilitySeen)
	arrive := func(players int, resume bool) {
		for n := range players {
			l.attach(n, fmt.Sprintf("%064d", n), resume)
		}
		l.settle()
	}
	arrive(limits.HiddenSeats+1, false)
	equal(t, "those refused as full", l.refused, 1)
	l.failOver(3)
	arrive(limits.HiddenSeats, true)
	equal(t, "the entries", l.entered, 2*limits.HiddenSeats)
}

func TestLongNamesFillALobbyBeforeItsEntriesOutgrowTheStore(t *testing.T) {
	l := newLobby(t)
	for n := range limits.HiddenSeats {
		l.attach(n, fmt.Sprintf("%0*d", limits.Text, n), false)
	}
	l.settle()
	equal(t, "the entries", l.entered, limits.SeatNames/limits.Text)
	equal(t, "those refused as full", l.refused, limits.HiddenSeats-l.entered)
}

func BenchmarkLobby(b *testing.B) {
	for _, seats := range []int{1000, limits.HiddenSeats} {
		b.Run(fmt.Sprint(seats), func(b *testing.B) {
			for b.Loop() {
				newLobby(b, durabilitySeen).visit(seats)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*seats), "µs/seat")
		})
	}
}
