package client

import (
	"fmt"
	"slices"
	"testing"
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestAnAuthoritysGraceStartsAndEndsOnceAcrossResumes(t *testing.T) {
	type step func(*core)
	frame := func(resp *roomdv1.PlayResponse) step {
		return func(c *core) {
			if err := c.receive(resp, time.Now()); err != nil {
				t.Fatal(err)
			}
		}
	}
	enter := func(cause roomdv1.EntryCause) step {
		return func(c *core) {
			frame(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Entered{Entered: &roomdv1.Entered{Epoch: 1, NextCommand: 1, Cause: cause}}})(c)
			c.awaitsView = false
		}
	}
	started := frame(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceStarted{GraceStarted: &roomdv1.GraceStarted{Authority: true}}})
	returned := frame(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_GraceEnded{GraceEnded: &roomdv1.GraceEnded{Authority: true, Returned: true}}})
	ticket := frame(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ticket{Ticket: &roomdv1.Ticket{Address: "there", Ticket: "t"}}})
	reconnect, beat := enter(roomdv1.EntryCause_ENTRY_CAUSE_RECONNECT), func(c *core) { c.beat(time.Now()) }
	for name, test := range map[string]struct {
		steps []step
		want  []string
	}{
		"still open":      {[]step{started, reconnect, started, beat, beat}, []string{"started"}},
		"returned unseen": {[]step{started, reconnect, beat, beat, beat}, []string{"started", "returned true"}},
		"replaced unseen": {[]step{started, enter(roomdv1.EntryCause_ENTRY_CAUSE_FAILOVER)}, []string{"started", "returned false"}},
		"seen to end":     {[]step{started, returned, reconnect, returned, beat, beat}, []string{"started", "returned true"}},
		"ticket repeated": {[]step{ticket, reconnect, ticket}, []string{"ticket there t"}},
	} {
		c := newCore(&roomdv1.Hello{}, time.Now())
		enter(roomdv1.EntryCause_ENTRY_CAUSE_JOINED)(c)
		for _, step := range test.steps {
			step(c)
		}
		var got []string
		for event := c.nextEvent(); event != nil; event = c.nextEvent() {
			switch e := event.(type) {
			case GraceStarted:
				got = append(got, "started")
			case GraceEnded:
				got = append(got, fmt.Sprint("returned ", e.Returned))
			case Ticket:
				got = append(got, "ticket "+e.Address+" "+e.Ticket)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}
