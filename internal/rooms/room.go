// Package rooms is the room runtime: seats, sessions, grace, commands, views
// and the decision of what to store and when to send.
//
// A [Room] is one room under one epoch. It never calls a game, and has no
// goroutine, socket or clock. A driver opens it from the log's last entry
// ([First] makes a new room's), gives [Room.Start] to the authority and its
// answer to [Room.Begin], and then repeats:
//
//	Attach, Detach, Input, Command, Leave, Notice, Close, Stop  as they come
//	Turn, then Apply with the authority's answer, or else Retake, Restart or Fail
//	Cut, and once that entry is in the log, Stored
//	Output, Report and Faults, to be passed on
//	Asks, for routers, and Answer with what they say
//	Unpublished, and once those are in the event stream, Published
//	sleep until Next, unless Done
//
// For a room with an external authority, [Room.Delegate] takes the place of
// Start and Begin. Turns then leave as output, and Changes come in by [Room.Bind].
//
// The first entry cut is the claim: until it is stored the room neither ticks nor sends.
//
// The files, by subject:
//
//	who is here         connections, attach, join, profile, holds, demand, superseded, enter, seats, seatindex, roster, grace, session
//	what they send      inputs, commands, backend
//	what it asks        requests, errands, moves, linger
//	what it is asked    askers, received
//	the game's part     work, turn, apply, state, faults, and package world
//	what they are sent  view, output, messages, notice
//	what is stored      log, store, entry, protection, seen, delta, seatlog, table, size, outbox, rewind, ending
//	external authority  grant, binding, answers, tickets
//	time                clock, pace, stall
package rooms

import (
	"fmt"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type stage int

const (
	claiming stage = iota // the claim is not stored yet
	holding               // waiting briefly for seats to reattach before the first turn
	running
	ending // no more turns; the last entry is not stored yet
	done
)

// Room is one room under one epoch. It is not safe for concurrent use.
type Room struct {
	spec          *clusterpb.Spec
	epoch         uint32
	failoverEpoch uint32
	params        []byte
	fresh         bool             // no game has run the room yet
	lostWrites    bool             // the log has lost acknowledged writes
	restored      *roomdv1.State   // the stored state, until Begin or Delegate
	binding       *binding         // nil unless an external authority runs the room
	lastGrant     *clusterpb.Grant // as stored, until Delegate

	stage     stage
	holdUntil time.Time
	suspended bool
	tick      uint64 // the last that the authority has answered
	issued    uint64 // the last that it was given
	answered  bool   // it has answered a turn of this epoch
	claim     claim
	now       time.Time // as last observed
	clock     clock
	pace      pace
	stall     stall
	events    eventQueue
	state     state

	seats      seats
	seatOf     map[string]*seat
	applicants map[string]*applicant
	ended      endedSessions
	holds      holds
	demands    demands
	moving     map[string]*sent // by actor
	conns      connections
	emptySince time.Duration
	hasInputs  bool

	log      logState
	seen     seenState
	tail     tail
	outbox   outbox
	backend  backend
	requests requests
	errands  errands
	received received
	askers   askers
	end      endState
	notice   noticeState
	faults   faultState

	earlyMessages []*roomdv1.OutgoingMessage // sent before anyone could be attached
	roster        rosterState
	reportDue     bool
}

// Open prepares to run a room from the last entry of its log, under a new epoch.
func Open(entry *clusterpb.Entry, epoch uint32) (*Room, error) {
	snapshot, err := Decode(entry)
	if err != nil {
		return nil, err
	}
	r := &Room{
		spec:          entry.GetSpec(),
		epoch:         epoch,
		failoverEpoch: snapshot.GetFailoverEpoch(),
		params:        snapshot.GetParams(),
		fresh:         snapshot.GetFresh() || entry.GetKind() == clusterpb.EntryKind_ENTRY_KIND_CREATED,
		lostWrites:    snapshot.GetLostWrites(),
		restored:      snapshot.GetState(),
		lastGrant:     snapshot.GetGrant(),
		tick:          snapshot.GetTick(),
		issued:        snapshot.GetTick(),
		// Ids keep rising across epochs, so that an authority's late answer to an old event settles no new one.
		events:     eventQueue{lastID: uint64(epoch) << 32},
		clock:      clock{reading: micros(snapshot.GetTimeUs())},
		claim:      claim{snapshot.GetTick(), micros(snapshot.GetTimeUs())},
		pace:       pace{rate: int64(entry.GetSpec().GetType().GetTickRate())},
		seatOf:     map[string]*seat{},
		applicants: map[string]*applicant{},
		end:        endState{decided: snapshot.GetEnding()},
		conns:      connections{byConn: map[Conn]*client{}},
		emptySince: micros(snapshot.GetEmptySinceUs()),
		outbox:     restoreOutbox(snapshot),
		log:        logState{protection: protected},
	}
	r.seen.on = r.declared().GetDurability() == roomdv1.Durability_DURABILITY_SEEN
	if r.conns.holds = r.seen.on; r.appends() {
		r.state.world.TrackDeltas()
	}
	if r.hidden() {
		r.state.world.Index()
	}
	r.restoreBackend(snapshot)
	r.restoreHolds(snapshot)
	r.restoreReceived(snapshot)
	r.restoreRequests(snapshot)
	switch entry.GetKind() {
	case clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, clusterpb.EntryKind_ENTRY_KIND_FAILED:
		r.failoverEpoch = epoch
	}
	for _, stored := range snapshot.GetSeats() {
		r.restoreSeat(stored)
	}
	return r, nil
}

// NoteLostWrites records that the store lost acknowledged writes of this room, which
// sets Start.LostWrites for its game. The driver calls it before Start or Delegate.
func (r *Room) NoteLostWrites() { r.lostWrites = true }

// Start is what a local game starts from, before Begin.
func (r *Room) Start() *roomdv1.Start { return r.startFrom(r.restored) }

func (r *Room) startFrom(state *roomdv1.State) *roomdv1.Start {
	scope, subject, _ := strings.Cut(r.spec.GetCreator(), "/")
	start := &roomdv1.Start{
		Creator:    &roomdv1.Creator{Scope: scope, Subject: subject},
		RoomId:     r.spec.GetId(),
		Type:       r.declared(),
		Epoch:      r.epoch,
		Resumed:    !r.fresh,
		Params:     r.params,
		Tick:       r.tick,
		TimeUs:     r.clock.reading.Microseconds(),
		State:      state,
		Emitted:    r.outbox.emitted,
		LostWrites: r.lostWrites,

		Requested:      r.requests.last,
		AwaitedReplies: r.requests.awaited(),
	}
	for _, s := range r.seats.list {
		start.Seats = append(start.Seats, r.describe(s))
	}
	return start
}

// Begin takes the authority's answer to Start. After an error the room is of
// no use, and its log is untouched.
func (r *Room) Begin(changes *roomdv1.Changes) error {
	if err := r.adoptState(changes); err != nil {
		return err
	}
	r.begin(changes)
	return r.checkSize()
}

func (r *Room) adoptState(changes *roomdv1.Changes) error {
	if changes.GetState() == nil {
		return fmt.Errorf("the answer to the start of room %s holds no state", r.spec.GetId())
	}
	if err := r.applyState(changes); err != nil {
		return err
	}
	r.sendUpdates()
	return nil
}

func (r *Room) begin(changes *roomdv1.Changes) {
	r.earlyMessages = changes.GetMessages()
	r.applyKicks(changes.GetKicks())
	if ending := changes.GetClose(); r.fresh && ending.GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED {
		r.closeNow(ending.GetReason(), ending.GetDetail(), ending.GetResult())
	} else {
		r.takeRequests(changes.GetRequests())
		r.end.closeHandled = ending != nil && r.end.closing != nil
		r.applyClose(ending)
	}
	r.fresh, r.restored, r.lostWrites = false, nil, false
	r.log.storeSoon()
}

// State is the declared state as of the last turn. Later turns alter its entities in place.
func (r *Room) State() *roomdv1.State { return r.state.store() }

// Done reports whether the room's last entry under this epoch is stored.
func (r *Room) Done() bool { return r.stage == done }

// Next is when Turn or Cut may next have something to give, if nothing else
// happens first. It is zero if there is no such time.
func (r *Room) Next(now time.Time) time.Time {
	next := earliest(earliest(r.nextTurn(now), r.nextWrite(now)), earliest(r.nextBinding(), r.outbox.stallsAt()))
	return r.clock.expect(now, earliest(next, r.rosterDue()))
}

// Report returns the host's report on the room, or nil if nothing has changed since the last.
func (r *Room) Report() *clusterpb.Report {
	if due := r.rosterDue(); !r.reportDue && (due.IsZero() || due.After(r.now)) {
		return nil
	}
	r.reportDue, r.roster.unreported, r.roster.reportedAt = false, false, r.now
	report := &clusterpb.Report{
		RoomId:        r.spec.GetId(),
		Epoch:         r.epoch,
		State:         clusterpb.ReportState_REPORT_STATE_RUNNING,
		Roster:        r.roster.stored,
		NoticeId:      r.notice.id,
		NoticeOver:    r.notice.over,
		FailoverEpoch: r.failoverEpoch,
	}
	if r.binding != nil {
		report.GrantState, report.Unanswered = r.binding.stored, r.binding.unanswered
	}
	r.stall.describe(report)
	if r.stage == done {
		report.State = lastReport[r.end.kind]
		report.Ending = r.end.ending
		report.Cause = r.end.cause
	}
	return report
}

func (r *Room) declared() *roomdv1.RoomType { return r.spec.GetType() }
