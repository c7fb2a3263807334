package rooms_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	authorityGrace = 3 * time.Second
	// overdue is longer than an authority gets for any answer.
	overdue = 8 * time.Second
)

// bound is a match whose game runs at the far end of a binding. Its methods
// stand in for those of match and player that would wake the room.
type bound struct {
	*match
	grant   uint32
	holder  string
	far     *remote
	conn    rooms.Conn // the authority's, or zero
	attempt uint32

	lagging bool // frames wait for pass
	down    []*roomdv1.BindResponse
	up      []*roomdv1.BindRequest

	savesWhenDue bool
	address      string
}

// remote is what an external authority keeps of a room, beside its game.
type remote struct {
	holds    bool
	applied  map[string]uint64
	seated   map[string]bool
	replied  []uint64
	timeUs   int64
	received []string // all but turns
	revoked  *roomdv1.Revoked
	tamper   func(*roomdv1.Changes)
}

// newBound gives a room whose grant is stored, and whose authority has yet to attach.
func newBound(t failer, options ...func(*setup)) *bound {
	t.Helper()
	m := newMatch(t, append(options, func(s *setup) { s.AuthorityGrace = durationpb.New(authorityGrace) })...)
	var err error
	m.log, err = rooms.First(m.log.GetSpec(), nil, nil, nil)
	m.must(err)
	b := &bound{match: m, holder: "ann"}
	b.regrant()
	return b
}

// served gives a room that its authority runs, with ann and bob seated.
func served(t failer, options ...func(*setup)) (b *bound, ann, bob *player) {
	t.Helper()
	b = newBound(t, options...)
	ann, bob = b.begin()
	return b, ann, bob
}

func (b *bound) begin() (ann, bob *player) {
	b.t.Helper()
	b.attach()
	ann, bob = b.join("ann"), b.join("bob")
	b.run(2 * tick)
	equal(b.t, "whether both entered", ann.entered && bob.entered, true)
	b.forgetReceived()
	b.far.received = nil
	return ann, bob
}

// regrant starts the next epoch for a new authority.
func (b *bound) regrant(players ...*player) {
	b.t.Helper()
	b.grant, b.attempt = b.epoch+1, 0
	b.far = &remote{applied: map[string]uint64{}, seated: map[string]bool{}}
	b.move(players...)
}

// move takes the room to a new host under the same grant.
func (b *bound) move(players ...*player) {
	b.t.Helper()
	game := b.game
	b.open()
	b.game, b.conn, b.down, b.up = game, rooms.Conn{}, nil, nil
	b.must(b.room.Delegate(&clusterpb.Grant{Id: b.grant, Authority: b.holder, Secret: fmt.Append(nil, b.epoch)}))
	b.step()
	for _, p := range players {
		b.connect(p)
	}
}

func (b *bound) attach() {
	b.t.Helper()
	b.lastConn++
	b.attempt++
	b.conn, b.down, b.up = rooms.Conn{Link: 2, ID: b.lastConn}, nil, nil
	b.room.Attach(b.now, b.conn, &clusterpb.Attach{Grant: b.grant, Attempt: b.attempt, Held: b.far.holds})
	b.run(0)
}

// cut breaks the authority's connection, and loses the frames on their way.
func (b *bound) cut() {
	b.t.Helper()
	b.room.Detach(b.now, b.conn)
	b.conn, b.down, b.up = rooms.Conn{}, nil, nil
	b.run(0)
}

func (b *bound) join(actor string) *player {
	b.t.Helper()
	p := b.newPlayer(actor)
	b.connect(p)
	return p
}

func (b *bound) connect(p *player) {
	b.t.Helper()
	b.lastConn++
	p.conn, p.connected, p.entered, p.over = rooms.Conn{Link: 1, ID: b.lastConn}, true, false, false
	p.hello.Attempt++
	b.attached[p.conn] = p
	b.room.Attach(b.now, p.conn, &clusterpb.Attach{Actor: p.actor, Hello: proto.CloneOf(p.hello)})
	b.run(0)
}

func (b *bound) send(p *player, seqs ...uint64) {
	for _, seq := range seqs {
		b.room.Command(p.conn, &roomdv1.Command{Seq: seq, Name: "add"})
	}
}

func (b *bound) sendUp(req *roomdv1.BindRequest) {
	b.t.Helper()
	b.room.Bind(b.now, b.conn, req)
	b.run(0)
}

func (b *bound) step() {
	b.t.Helper()
	if b.room.Turn(b.now) != nil {
		b.t.Fatalf("the room asks for a local game")
	}
	if entry := b.room.Cut(b.now); entry != nil {
		b.inFlight = proto.CloneOf(entry)
	}
	if b.deliver(); !b.stalled {
		b.store()
	}
	for !b.lagging && len(b.down)+len(b.up) > 0 {
		b.passDown()
		b.passUp()
	}
}

func (b *bound) store() {
	b.t.Helper()
	if b.inFlight != nil {
		b.log, b.inFlight = b.inFlight, nil
		b.room.Stored(b.now)
		b.deliver()
	}
}

func (b *bound) run(d time.Duration) {
	b.t.Helper()
	for end, spins := b.now.Add(d), 0; ; spins++ {
		b.step()
		switch next := b.room.Next(b.now); {
		case spins > 100:
			b.t.Fatalf("the room asks to be woken at once, again and again")
		case next.IsZero() || next.After(end):
			b.now = end
			return
		case next.After(b.now):
			b.now, spins = next, 0
		}
	}
}

func (b *bound) deliver() {
	b.t.Helper()
	for _, d := range b.room.Output() {
		for _, to := range d.To {
			if p := b.attached[to.Conn]; p != nil {
				p.receive(d, to)
				continue
			}
			equal(b.t, "the connection that the room sent to", to.Conn, b.conn)
			frame := new(roomdv1.BindResponse)
			b.must(proto.Unmarshal(d.Payload, frame))
			equal(b.t, "the frame's grant", frame.GetGrant(), b.grant)
			b.down = append(b.down, frame)
		}
	}
	if report := b.room.Report(); report != nil {
		b.report = report
	}
}

func (b *bound) passUp() {
	b.t.Helper()
	if len(b.up) > 0 {
		req := b.up[0]
		b.up = b.up[1:]
		b.room.Bind(b.now, b.conn, req)
		b.deliver()
	}
}

func (b *bound) passDown() {
	if len(b.down) == 0 {
		return
	}
	frame := b.down[0]
	b.down = b.down[1:]
	switch f := frame.GetFrame().(type) {
	case *roomdv1.BindResponse_Turn:
		b.up = append(b.up, changesFrame(b.answer(f.Turn)))
	case *roomdv1.BindResponse_Offer:
		b.far.received = append(b.far.received, "offer")
		b.up = append(b.up, &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Accept{Accept: b.accept(f.Offer)}})
	case *roomdv1.BindResponse_SnapshotDue:
		b.far.received = append(b.far.received, "snapshot due")
		b.up = append(b.up, changesFrame(&roomdv1.Changes{Blob: b.blob()}))
	case *roomdv1.BindResponse_Redeemed:
		b.far.received = append(b.far.received, "redeemed: "+f.Redeemed.GetActor()+f.Redeemed.GetRefusal())
	case *roomdv1.BindResponse_Revoked:
		b.far.received, b.far.revoked = append(b.far.received, "revoked "+words.Of(f.Revoked.GetReason())), f.Revoked
	}
}

func changesFrame(changes *roomdv1.Changes) *roomdv1.BindRequest {
	return &roomdv1.BindRequest{Frame: &roomdv1.BindRequest_Changes{Changes: changes}}
}

func (b *bound) blob() []byte { return append([]byte{}, strings.Join(b.game.ledger, " ")...) }

func (b *bound) accept(offer *roomdv1.Offer) *roomdv1.Accept {
	far, changes := b.far, new(roomdv1.Changes)
	if !far.holds {
		b.game, _ = startAuthority(offer.GetStart())
	}
	seated := map[string]bool{}
	for _, seat := range offer.GetStart().GetSeats() {
		if actor := seat.GetActor(); far.holds && !far.seated[actor] {
			changes.Kicks = append(changes.Kicks, &roomdv1.Kick{Actor: actor})
		} else {
			seated[actor] = true
		}
	}
	far.holds, far.seated = true, seated
	changes.Tick, changes.State = b.game.tick, &roomdv1.State{Blob: b.blob()}
	accept := &roomdv1.Accept{Offer: offer.GetId(), Changes: changes, TimeUs: far.timeUs, SavesWhenDue: b.savesWhenDue, Address: b.address}
	accept.Replied = far.replied
	for _, session := range slices.Sorted(maps.Keys(far.applied)) {
		seq := far.applied[session]
		accept.Applied = append(accept.Applied, &roomdv1.Applied{Session: session, Seq: seq, Results: []*roomdv1.CommandResult{{Seq: seq}}})
	}
	return accept
}

// answer applies every command that it is given, so that a repeat shows in the ledger.
func (b *bound) answer(turn *roomdv1.Turn) *roomdv1.Changes {
	changes, _ := b.game.turn(turn)
	changes.Tick, b.far.timeUs = turn.GetTick(), turn.GetTimeUs()
	for _, event := range turn.GetEvents() {
		switch e := event.GetEvent().(type) {
		case *roomdv1.TurnEvent_Command:
			b.far.applied[e.Command.GetSession()] = e.Command.GetSeq()
		case *roomdv1.TurnEvent_Join:
			b.far.seated[e.Join.GetActor()] = true
		case *roomdv1.TurnEvent_Reply:
			b.far.replied = append(b.far.replied, e.Reply.GetCounter())
		case *roomdv1.TurnEvent_Left:
			delete(b.far.seated, e.Left.GetActor())
		}
	}
	if b.savesWhenDue {
		changes.Blob = nil
	}
	if b.far.tamper != nil {
		b.far.tamper(changes)
	}
	return changes
}

// farReceives checks all that the authority has received since the last check, turns aside.
func (b *bound) farReceives(want ...string) {
	b.t.Helper()
	same(b.t, "the authority received", b.far.received, want...)
	b.far.received = nil
}

// grantEnded checks that the epoch is over, and how its grant ended according to the log and the report.
func (b *bound) grantEnded(state clusterpb.GrantState, cause string) {
	b.t.Helper()
	if !b.room.Done() || b.stored().GetGrant().GetState() != state || b.report.GetGrantState() != state || !strings.Contains(b.report.GetCause(), cause) {
		b.t.Fatalf("done is %t, the stored grant is %s and the report is %v: want %s because %q",
			b.room.Done(), b.stored().GetGrant().GetState(), b.report, state, cause)
	}
}
