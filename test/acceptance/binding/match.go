package binding

import (
	"testing"

	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/probe"
)

// match is one room as an authority holds it. Its game takes probe.Count
// commands, keeps the ledgers in the blob, and turns the actor "banned" away.
type match struct {
	t       *testing.T
	grant   uint32
	saved   saveFile
	applied map[string]*roomdv1.Applied // by session
	tick    uint64
	timeUs  int64
	silent  bool // it sends no more changes
}

type saveFile struct {
	Ledgers map[string]probe.Ledger
	Padding []byte
}

func newMatch(t *testing.T, grant uint32, start *roomdv1.Start) *match {
	m := &match{t: t, grant: grant, saved: saveFile{Ledgers: map[string]probe.Ledger{}}, applied: map[string]*roomdv1.Applied{}}
	if blob := start.GetState().GetBlob(); len(blob) > 0 {
		m.check(value.Unmarshal(blob, &m.saved))
	}
	return m
}

func (m *match) check(err error) {
	if err != nil {
		m.t.Error(err)
	}
}

func (m *match) encode(v any) []byte {
	data, err := value.Marshal(v)
	m.check(err)
	return data
}

func (m *match) save() []byte { return m.encode(m.saved) }

func (m *match) accept(offer *roomdv1.Offer, s script) *roomdv1.Accept {
	accept := &roomdv1.Accept{
		Offer: offer.GetId(), TimeUs: m.timeUs, SavesWhenDue: s.savesWhenDue, Address: s.address,
		Changes: &roomdv1.Changes{Tick: m.tick, State: &roomdv1.State{Schema: schema, Blob: m.save()}},
	}
	for _, applied := range m.applied {
		accept.Applied = append(accept.Applied, applied)
	}
	return accept
}

func (m *match) turn(turn *roomdv1.Turn, s script) *roomdv1.Changes {
	m.tick, m.timeUs = turn.GetTick(), turn.GetTimeUs()
	answer := &roomdv1.Changes{Tick: m.tick}
	for _, event := range turn.GetEvents() {
		answer.Handled = event.GetId()
		switch {
		case event.GetJoin().GetActor() == "banned":
			answer.Outcomes = append(answer.Outcomes, &roomdv1.Outcome{Event: event.GetId(), Rejection: "not welcome"})
		case event.GetCommand() != nil:
			answer.Outcomes = append(answer.Outcomes, &roomdv1.Outcome{Event: event.GetId(), Answer: m.count(event.GetCommand())})
			if !s.savesWhenDue {
				answer.Blob = m.save()
			}
		case event.GetClosing() != nil:
			answer.Close = &roomdv1.Ending{Result: m.encode("final result")}
		}
	}
	return answer
}

// count applies every command that it is given, so that a repeat shows in the ledger.
func (m *match) count(command *roomdv1.TurnCommand) (answer []byte) {
	var body probe.Count
	m.check(value.Unmarshal(command.GetBody(), &body))
	ledger := m.saved.Ledgers[command.GetActor()]
	if body.N != ledger.Last+1 {
		ledger.Faults++
	}
	ledger.Applied, ledger.Last = ledger.Applied+1, body.N
	m.saved.Ledgers[command.GetActor()], answer = ledger, m.encode(ledger)
	m.applied[command.GetSession()] = &roomdv1.Applied{
		Session: command.GetSession(), Seq: command.GetSeq(), Results: []*roomdv1.CommandResult{{Seq: command.GetSeq(), Answer: answer}},
	}
	return answer
}
