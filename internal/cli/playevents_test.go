package cli

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
)

// Scripts read these lines, so a key here may be added but never changed.
func TestPlaysLinesKeepTheirSpelling(t *testing.T) {
	seven := client.Value{0x07}
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	seats, properties := []client.Seat{{Actor: "ana", InGrace: true}}, map[string]string{"map": "dune"}
	const roster = `"seats":[{"actor":"ana","inGrace":true,"spectator":false}],"properties":{"map":"dune"}`
	view := &client.View{Epoch: 2, Tick: 9}
	const state = `{"event":"state","epoch":2,"tick":9,"entities":{}}`
	for _, c := range []struct {
		event client.Event
		want  string
	}{
		{client.Joined{RoomID: "r", Actor: "ana", Epoch: 1, Seats: seats, Properties: properties}, `{"event":"joined","room":"r","actor":"ana","epoch":1,` + roster + `}`},
		{client.Updated{View: view}, state},
		{client.Result{Seq: 1, Answer: seven}, `{"event":"result","seq":1,"answer":7}`},
		{client.Result{Seq: 1, Rejection: "no", Revised: true}, `{"event":"result","seq":1,"rejection":"no","revised":true}`},
		{client.Durable{Seq: 1}, `{"event":"durable","seq":1}`},
		{client.Message{Name: "hi", Body: seven}, `{"event":"message","name":"hi","body":7}`},
		{client.InputRefused{Name: "move", Cause: "why"}, `{"event":"input_refused","name":"move","cause":"why"}`},
		{client.SeatJoined{Seat: client.Seat{Actor: "ben", Spectator: true}}, `{"event":"seat_joined","actor":"ben","spectator":true}`},
		{client.SeatLeft{Actor: "ben", Reason: client.LeaveKicked}, `{"event":"seat_left","actor":"ben","reason":"kicked"}`},
		{client.GraceStarted{Actor: "ben", Deadline: at}, `{"event":"grace_started","actor":"ben","deadline":"2026-01-02T03:04:05Z"}`},
		{client.GraceStarted{Authority: true, Deadline: at}, `{"event":"grace_started","actor":"","deadline":"2026-01-02T03:04:05Z","authority":true}`},
		{client.GraceEnded{Actor: "ben", Returned: true}, `{"event":"grace_ended","actor":"ben","outcome":"returned"}`},
		{client.GraceEnded{Authority: true}, `{"event":"grace_ended","actor":"","outcome":"expired","authority":true}`},
		{client.Notice{Action: client.NoticeTransfer, Reason: "drain", Deadline: at}, `{"event":"notice","action":"transfer","reason":"drain","deadline":"2026-01-02T03:04:05Z"}`},
		{client.Recovering{Detail: "why"}, `{"event":"recovering","detail":"why"}`},
		{client.Resumed{Cause: client.CauseFailover, Epoch: 2}, `{"event":"resumed","cause":"failover","epoch":2}`},
		{client.ProtectionChanged{Protection: client.Paused}, `{"event":"protection_changed","protection":"paused"}`},
		{client.PropertiesChanged{}, `{"event":"properties_changed","properties":{}}`},
		{client.MasterChanged{Detail: "why"}, `{"event":"master_changed","master":false,"detail":"why"}`},
		{client.Moved{RoomID: "r2", Name: "enter", KeepsSeat: true}, `{"event":"moved","room":"r2","name":"enter","keepsSeat":true}`},
		{client.Ticket{Address: "a:1", Ticket: "t"}, `{"event":"ticket","address":"a:1","ticket":"t"}`},
		{
			client.Lagged{Missed: 3, View: view, Seats: seats, Properties: properties, Durable: 4},
			`{"event":"lagged","missed":3,` + roster + "}\n" + state + "\n" + `{"event":"durable","seq":4}`,
		},
		{client.Ended{Ending: &client.Ending{Reason: "finished", Detail: "why", Result: seven}}, `{"event":"closed","reason":"finished","detail":"why","result":7}`},
		{client.Ended{Reason: client.LeaveKicked, Detail: "why"}, `{"event":"ended","reason":"kicked","detail":"why"}`},
		{client.Ended{Err: errors.New("why")}, `{"event":"ended","reason":"disconnected","detail":"why"}`},
	} {
		var out strings.Builder
		env := &Env{Stdout: &out}
		for _, line := range eventLines(c.event) {
			if err := env.printJSON(line); err != nil {
				t.Fatal(err)
			}
		}
		if out.String() != c.want+"\n" {
			t.Errorf("%T is printed as\n%swant\n%s", c.event, &out, c.want)
		}
	}
}
