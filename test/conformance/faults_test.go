package conformance

import (
	"time"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var faults = []scenario{
	{"router-killed", routerKilled},
	{"host-drained", hostDrained},
	{"host-killed", hostKilled},
	{"message-received-once", messageReceivedOnce},
	{"slow-link-failover", slowLinkFailover},
	{"store-stopped", storeStopped},
	{"queue-and-list-through-failover", queueAndListThroughFailover},
}

// count sends the commands that count from one number to another, and returns the last one's own number.
func (p *player) count(from, to uint64) (seq uint64) {
	p.Helper()
	for n := from; n <= to; n++ {
		seq = p.send(probe.Count{N: n})
	}
	return seq
}

// countedOnce checks that the room applied so many counts, each once and in
// order, and that each command up to the last had one first result, in order.
func (p *player) countedOnce(counts uint64) {
	p.Helper()
	last := p.send(probe.Save{})
	p.durable(last)
	p.sees(probe.LedgerID("ann"), probe.Ledger{Applied: counts, Last: counts})
	p.next("durable", func(e event) bool { return e.Seq == last })
	var results uint64
	for _, e := range p.all("result") {
		if !e.Revised {
			results++
			p.equal("the next result", e.Seq, results)
		}
	}
	p.equal("results", results, last)
	p.checkChanges()
}

// spareHost finds a room's host, and then starts another.
func (r *rig) spareHost(id string) *cluster.Process {
	r.Helper()
	owner := cluster.Must(r.HostOf(r.Context(), id))(r)
	cluster.Must(r.AddHost(r.Context(), r.host))(r)
	return owner
}

func routerKilled(r *rig) {
	id := r.room(probe.SnapshotInterval(time.Minute))
	doomed := cluster.Must(r.AddRouter(r.Context(), cluster.Spec{}))(r)
	// The other router is out of reach until ann has joined, so she is sure to be on this one.
	other := cluster.NewProxy(r, r.router)
	other.Cut()
	ann := r.player("ann", r.driver.addr(doomed), other.Addr()).join(id)
	other.Heal()
	ann.answer(ann.count(1, 20))
	// The room applies these while their results cannot get out, or never gets them.
	ann.send(probe.Stall{For: 200 * time.Millisecond})
	ann.count(21, 40)
	doomed.Kill()
	ann.count(41, 60)
	ann.next("recovering")
	resumed := ann.next("resumed")
	r.equal("the cause and the epoch", []any{resumed.Cause, resumed.Epoch}, []any{"reconnect", ann.all("joined")[0].Epoch})
	ann.countedOnce(60)
}

func hostDrained(r *rig) {
	const notice = time.Second
	id := r.room(probe.Notice(notice))
	ann := r.player("ann").join(id)
	owner := r.spareHost(id)
	ann.count(1, 20)
	asked := time.Now()
	cluster.Must(r.Operator.DrainHost(r.Context(), &roomdv1.DrainHostRequest{Name: owner.Name}))(r)
	warning := ann.next("notice")
	r.equal("the notice", []string{warning.Action, warning.Reason}, []string{"transfer", "drain"})
	r.due(warning.Deadline, asked, notice)
	ann.count(21, 40)
	resumed := ann.next("resumed")
	r.equal("the cause", resumed.Cause, "transfer")
	r.equal("the next view's epoch", ann.next("updated").View.Epoch, resumed.Epoch)
	ann.countedOnce(40)
	var tick uint64
	for _, e := range ann.all("updated") {
		r.equal("the tick never goes back", e.View.Tick >= tick, true)
		tick = e.View.Tick
	}
}

func messageReceivedOnce(r *rig) {
	id := r.room(probe.SnapshotInterval(time.Hour))
	ann, bob := r.player("ann").join(id), r.player("bob").join(id)
	owner := r.spareHost(id)
	ann.send(probe.Say{N: 2})
	bob.next("message")
	bob.next("message")
	owner.Kill()
	bob.next("resumed")
	// The room runs the first command again before this one.
	ann.send(probe.Say{N: 1, Bytes: 1})
	r.equalJSON("the next message", bob.next("message").Body, `{"I":0,"Text":"x"}`)
	r.equal("the messages received", len(bob.all("message")), 3)
}

func hostKilled(r *rig) {
	id := r.room(probe.SnapshotInterval(time.Minute))
	ann := r.player("ann").join(id)
	owner := r.spareHost(id)
	ann.do(probe.Scratch{Add: 5})
	ann.count(1, 20)
	stored := ann.send(probe.Save{})
	ann.durable(stored)
	// These are answered and then lost, as is the scratch counter, which is not declared state.
	revised := ann.send(probe.Scratch{Add: 1})
	r.equalJSON("the provisional answer", ann.answer(revised), "6")
	ann.answer(ann.count(21, 40))
	owner.Kill()
	ann.count(41, 60)

	ann.next("recovering")
	resumed := ann.next("resumed")
	r.equal("the cause, and a higher epoch", []any{resumed.Cause, resumed.Epoch > ann.all("joined")[0].Epoch}, []any{"failover", true})
	rewound := ann.next("updated").View
	r.equal("counts in the resumed view", convert[probe.Ledger](rewound.fields(probe.LedgerID("ann"))).Applied, uint64(20))
	ann.countedOnce(60)
	r.equalJSON("the final answer", ann.answer(revised), "1")
	var revisions []uint64
	for _, e := range ann.all("result") {
		if e.Revised {
			revisions = append(revisions, e.Seq)
		}
	}
	r.equal("revised results", revisions, []uint64{revised})
}

func storeStopped(r *rig) {
	ann := r.player("ann").join(r.room())
	r.NATS.Stop()
	r.equal("the protection", ann.next("protection_changed").Protection, "unprotected")
	ann.answer(ann.count(1, 3))
	cluster.Check(r, r.NATS.Start())
	ann.next("protection_changed", func(e event) bool { return e.Protection == "protected" })
	r.equal("the session's protection", ann.state().Protection, "protected")
	ann.countedOnce(3)
}
