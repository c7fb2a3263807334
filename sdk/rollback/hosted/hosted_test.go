package hosted

import (
	"testing"

	"github.com/roomd-dev/roomd/internal/lockstep/match"
	"github.com/roomd-dev/roomd/sdk/rollback"
)

type still struct{}

func (still) Save(buf []byte) []byte { return buf }
func (still) Restore([]byte) error   { return nil }
func (still) Step([]rollback.Input)  {}
func (still) Hash() uint64           { return 0 }

func TestOnlyATickThatRunsNoFrameIsAStall(t *testing.T) {
	session, err := rollback.New(still{}, rollback.Config{Hosted: true, Players: 1})
	if err != nil {
		t.Fatal(err)
	}
	m := &Match{session: session, head: match.Head{Every: 120}}
	for frame := range 10 {
		if err := session.Confirm(frame, []rollback.Input{1}); err != nil {
			t.Fatal(err)
		}
		// With no delay and no window, the second frame's part is to offer the next input.
		if err := m.run(2, 1); err != nil {
			t.Fatal(err)
		}
		if _, offered := session.LocalInputs(nil, frame+1); len(offered) != 1 {
			t.Fatalf("frame %d: offered %v", frame, offered)
		}
	}
	if err := m.run(2, 1); err != nil || session.Frame() != 10 || session.Stats().Stalls != 1 {
		t.Errorf("frame %d, %+v, %v: want frame 10 and one stall", session.Frame(), session.Stats(), err)
	}
}
