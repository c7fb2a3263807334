package authority

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func command(id uint64, actor, session string, seq uint64) *roomdv1.TurnEvent {
	return &roomdv1.TurnEvent{Id: id, Event: &roomdv1.TurnEvent_Command{Command: &roomdv1.TurnCommand{Actor: actor, Session: session, Seq: seq}}}
}

func TestALedgerKeepsEndedSessionsAndSkipsWhatWasNotHandled(t *testing.T) {
	var l ledger
	l.note(&roomdv1.Turn{Events: []*roomdv1.TurnEvent{
		command(1, "ann", "old", 7), command(2, "ann", "new", 1), command(3, "bob", "kicked", 4), command(4, "ann", "new", 2),
	}}, &roomdv1.Changes{
		Handled: 3, Outcomes: []*roomdv1.Outcome{{Event: 2, Rejection: "no"}}, Kicks: []*roomdv1.Kick{{Actor: "bob", Reason: "rude"}},
	})
	got := map[string]string{}
	for _, a := range l.applied() {
		got[a.GetSession()] = strconv.FormatUint(a.GetSeq(), 10) + a.GetResults()[0].GetRejection()
	}
	if want := map[string]string{"old": "7", "new": "1no", "kicked": "4"}; !maps.Equal(got, want) {
		t.Errorf("applied is %v, want %v", got, want)
	}
	repeated := &roomdv1.Kick{Actor: "bob"}
	if l.resync([]*roomdv1.Seat{{Actor: "ann"}, {Actor: "bob"}}, []*roomdv1.Kick{repeated}); repeated.GetReason() != "rude" {
		t.Errorf("the repeated kick is %v, want its first reason", repeated)
	}
}

func TestALedgerKnowsWhichRepliesTheGameHasHad(t *testing.T) {
	reply := func(counter uint64) *roomdv1.TurnEvent {
		return &roomdv1.TurnEvent{Id: counter, Event: &roomdv1.TurnEvent_Reply{Reply: &roomdv1.Reply{Counter: counter}}}
	}
	var l ledger
	l.await(1, 2)
	l.note(new(roomdv1.Turn), &roomdv1.Changes{Requests: []*roomdv1.Request{{Counter: 3}, {Counter: 4}}})
	l.note(&roomdv1.Turn{Events: []*roomdv1.TurnEvent{reply(1), reply(3), reply(4)}}, &roomdv1.Changes{Handled: 3})
	if got := l.replied([]uint64{1, 2, 3, 4}); !slices.Equal(got, []uint64{1, 3}) {
		t.Errorf("it has had the replies %v, want 1 and 3", got)
	}
}

func TestALedgerLeavesRoomForTheStateInOneFrame(t *testing.T) {
	for _, length := range []int{limits.StoredResults/limits.Seats - sizeOf(nil), limits.Body, limits.GameBody} {
		var l ledger
		answer := make([]byte, length)
		for i := range 5 * limits.Seats {
			l.note(&roomdv1.Turn{Events: []*roomdv1.TurnEvent{command(1, strconv.Itoa(i%limits.Seats), strconv.Itoa(i), 1)}},
				&roomdv1.Changes{Handled: 1, Outcomes: []*roomdv1.Outcome{{Event: 1, Answer: answer}}})
		}
		accept := &roomdv1.Accept{Applied: l.applied()}
		if n, size := len(accept.GetApplied()), proto.Size(accept); n != limits.Seats+maxPast || size > limits.BindRequest-limits.State {
			t.Errorf("with answers of %d bytes it lists %d sessions in %d bytes", length, n, size)
		}
	}
}
