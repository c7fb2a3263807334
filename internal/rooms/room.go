// Package rooms is the room runtime: seats, sessions, grace, commands, views
// and the decision of what to store and when to speak.
//
// A [Room] is one room under one epoch. It never calls a game, and has no
// goroutine, socket or clock. A driver opens it from the log's last entry
// ([First] makes a new room's), gives [Room.Start] to the authority and its
// answer to [Room.Begin], and then repeats:
//
//	Attach, Detach, Input, Command, Leave, Notice, Close, Stop  as they come
//	Turn, then Apply or Fail with the authority's answer
//	Cut, and once that entry is in the log, Stored
//	Output and Report, to be passed on
//	sleep until Next, unless Done
//
// The first entry cut is the claim: until it is stored the room neither ticks
// nor speaks.
package rooms

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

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
	start         *roomdv1.Start

	stage     stage
	holdUntil time.Time
	suspended bool
	tick      uint64
	clock     clock
	pace      pace
	events    eventQueue
	state     state

	seats      []*seat // in the order taken
	seatOf     map[string]*seat
	applicants map[string]*applicant
	reserved   []string
	clients    map[Conn]*client
	emptySince time.Duration
	hasInputs  bool
	entering   bool // some connection may be ready to enter

	log    logState
	end    endState
	notice noticeState

	output        []Delivery
	earlyMessages []*roomdv1.OutgoingMessage // sent before anyone could be attached
	roster        *clusterpb.Roster          // as last stored
	reportDue     bool
}

// First makes the entry that begins a new room's log.
func First(spec *clusterpb.Spec, params []byte, properties map[string]string, reserved []string) (*clusterpb.Entry, error) {
	snapshot, err := proto.Marshal(&clusterpb.Snapshot{
		State:    &roomdv1.State{Properties: properties},
		Reserved: reserved,
		Params:   params,
	})
	if err != nil {
		return nil, fmt.Errorf("encode room %s: %w", spec.GetId(), err)
	}
	return &clusterpb.Entry{
		Kind:      clusterpb.EntryKind_ENTRY_KIND_CREATED,
		Spec:      spec,
		Snapshot:  snapshot,
		WrittenAt: spec.GetCreatedAt(),
	}, nil
}

// Decode reads the snapshot in an entry.
func Decode(entry *clusterpb.Entry) (*clusterpb.Snapshot, error) {
	snapshot := new(clusterpb.Snapshot)
	if err := proto.Unmarshal(entry.GetSnapshot(), snapshot); err != nil {
		return nil, fmt.Errorf("decode the snapshot of room %s: %w", entry.GetSpec().GetId(), err)
	}
	return snapshot, nil
}

// Export gives an entry, written under an epoch, as the API shows it.
func Export(entry *clusterpb.Entry, epoch uint32) (*roomdv1.Snapshot, error) {
	r, err := Open(entry, epoch)
	if err != nil {
		return nil, err
	}
	return &roomdv1.Snapshot{
		RoomId: r.spec.GetId(), Type: r.declared(), Epoch: epoch, Tick: r.tick, TimeUs: r.start.GetTimeUs(), WrittenAt: entry.GetWrittenAt(),
		State: r.start.GetState(), Seats: r.start.GetSeats(), Params: r.params, Ending: entry.GetEnding(),
	}, nil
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
		tick:          snapshot.GetTick(),
		clock:         clock{reading: micros(snapshot.GetTimeUs())},
		pace:          pace{rate: int64(entry.GetSpec().GetType().GetTickRate())},
		seatOf:        map[string]*seat{},
		applicants:    map[string]*applicant{},
		reserved:      snapshot.GetReserved(),
		clients:       map[Conn]*client{},
		emptySince:    micros(snapshot.GetEmptySinceUs()),
		log:           logState{protection: protected},
	}
	switch entry.GetKind() {
	case clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, clusterpb.EntryKind_ENTRY_KIND_FAILED:
		r.failoverEpoch = epoch
	}
	for _, stored := range snapshot.GetSeats() {
		r.restoreSeat(stored)
	}
	r.start = &roomdv1.Start{
		RoomId:  r.spec.GetId(),
		Type:    r.spec.GetType(),
		Epoch:   epoch,
		Resumed: entry.GetKind() != clusterpb.EntryKind_ENTRY_KIND_CREATED,
		Params:  r.params,
		Tick:    r.tick,
		TimeUs:  snapshot.GetTimeUs(),
		State:   snapshot.GetState(),
		Seats:   r.seatList(),
	}
	return r, nil
}

// Start is what the authority starts from. It is nil after Begin.
func (r *Room) Start() *roomdv1.Start { return r.start }

// Begin takes the authority's answer to Start. After an error the room is of
// no use, and its log is untouched.
func (r *Room) Begin(changes *roomdv1.Changes) error {
	if changes.GetState() == nil {
		return fmt.Errorf("the answer to the start of room %s holds no state", r.spec.GetId())
	}
	if err := r.applyState(changes); err != nil {
		return err
	}
	r.state.forgetTouches()
	r.earlyMessages = changes.GetMessages()
	r.applyKicks(changes.GetKicks())
	if ending := changes.GetClose(); ending != nil {
		reason := roomdv1.CloseReason_CLOSE_REASON_FINISHED
		if !r.start.GetResumed() && ending.GetReason() == roomdv1.CloseReason_CLOSE_REASON_REFUSED {
			reason = ending.GetReason()
		}
		r.closeNow(reason, ending.GetDetail(), ending.GetResult())
	}
	r.start = nil
	r.log.rosterChanged = true
	r.storeSoon()
	return nil
}

// Done reports whether the room's last entry under this epoch is stored.
func (r *Room) Done() bool { return r.stage == done }

// Next is when Turn or Cut may next have something to give, if nothing else
// happens first. It is zero if there is no such time.
func (r *Room) Next(now time.Time) time.Time {
	r.clock.wakeBy = earliest(r.nextTurn(now), r.nextWrite(now))
	return r.clock.wakeBy
}

// Report is the host's word on the room, or nil if the last one still stands.
func (r *Room) Report() *clusterpb.Report {
	if !r.reportDue {
		return nil
	}
	r.reportDue = false
	report := &clusterpb.Report{
		RoomId:     r.spec.GetId(),
		Epoch:      r.epoch,
		State:      clusterpb.ReportState_REPORT_STATE_RUNNING,
		Roster:     r.roster,
		NoticeId:   r.notice.id,
		NoticeOver: r.notice.over,
	}
	if r.stage == done {
		report.State = lastReport[r.end.kind]
		report.Ending = r.end.ending
		report.Cause = r.end.cause
	}
	return report
}

func (r *Room) declared() *roomdv1.RoomType { return r.spec.GetType() }

func micros(us int64) time.Duration { return time.Duration(us) * time.Microsecond }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
