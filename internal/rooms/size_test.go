package rooms_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func longName(n, length int) string { return fmt.Sprintf("%0*d", length, n) }

// largestState fills the blob and the timers.
func largestState() *roomdv1.Changes {
	changes := &roomdv1.Changes{Blob: make([]byte, limits.State), Save: true}
	for n := range limits.Timers {
		changes.SetTimers = append(changes.SetTimers, &roomdv1.Timer{Name: longName(n, limits.EntityID), DueUs: time.Hour.Microseconds()})
	}
	return changes
}

// longCalls makes calls of about half a KiB each.
func longCalls(first, n int) *roomdv1.Changes {
	changes := new(roomdv1.Changes)
	for i := range n {
		changes.Requests = append(changes.Requests, &roomdv1.Request{
			Counter: uint64(first + i), Kind: request.Call, Name: longName(0, limits.Text), Backend: longName(0, limits.Text),
		})
	}
	return changes
}

func (m *match) fitsTheStore() {
	m.t.Helper()
	if size := proto.Size(m.log); size > limits.Entry {
		m.t.Fatalf("an entry of %d bytes was cut, and the store takes %d", size, limits.Entry)
	}
}

func TestAGameThatOutgrowsTheStoreGoesBackToItsLastEntry(t *testing.T) {
	for _, ending := range []*roomdv1.Ending{nil, {}} {
		m := newMatch(t)
		m.pair()
		m.does(largestState())
		m.stall()
		const batch = 1000
		for turn := range 8 { // the first write holds up the rest, and with it their refusals
			m.does(longCalls(1+turn*batch, batch))
		}
		m.does(&roomdv1.Changes{Close: ending})
		m.unstall()
		m.fitsTheStore()
		m.endedAs(clusterpb.EntryKind_ENTRY_KIND_FAILED, clusterpb.ReportState_REPORT_STATE_FAILED)
		equal(t, "whether the cause is named", strings.Contains(m.report.GetCause(), "too large to store"), true)
		m.move()
		equal(t, "the requests that the next host has", len(m.room.Start().GetAwaitedReplies()), batch)
	}
}

func TestAMasterClientCannotMakeItsRoomTooLargeToStore(t *testing.T) {
	b, _, _ := served(t, func(s *setup) { s.Authority = roomdv1.Authority_AUTHORITY_PLAYER })
	changes := longCalls(1, 15_500)
	changes.State = new(roomdv1.State)
	b.lagging = true
	b.sendUp(changesFrame(changes))
	b.fitsTheStore()
	b.grantEnded(clusterpb.GrantState_GRANT_STATE_FAILED, "too large to store")
}

// reserve asks as another room would, and reports whether the room took the request.
func (m *match) reserve(n int, actors []string) bool {
	req, conn := &roomdv1.Request{Kind: request.Reserve}, rooms.Conn{Link: 3, ID: uint64(n)}
	for _, actor := range actors {
		req.Places = append(req.Places, &roomdv1.Place{Actor: actor})
	}
	m.room.Attach(m.now, conn, &clusterpb.Attach{Ask: &clusterpb.Ask{Id: fmt.Sprint("other/r", n), MadeUs: m.now.UnixMicro(), Request: req}})
	m.room.Detach(m.now, conn)
	return len(m.room.Output()) == 0
}

func TestOtherRoomsCannotMakeARoomTooLargeToStore(t *testing.T) {
	for _, state := range []*roomdv1.Changes{{}, largestState()} {
		m := newMatch(t, eventDriven, func(s *setup) { s.Capacity, s.SnapshotInterval = 200, durationpb.New(time.Hour) })
		var actors []string
		for n := range 200 {
			actors = append(actors, longName(n, limits.Text))
		}
		m.game.next = state
		m.seat(actors...)
		taken := 0
		for n := range 200 { // the room remembers of each who has arrived
			if m.reserve(n, actors) {
				taken++
			}
		}
		m.run(time.Second)
		m.fitsTheStore()
		equal(t, "whether some were taken, and the room plays on", taken > 10 && !m.room.Done(), true)
		m.run(limits.RequestMemory)
		equal(t, "whether one is taken later", m.reserve(200, actors), true)
	}
}
