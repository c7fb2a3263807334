package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// drainSlack is how long past the deadline, and past the last room's
	// leaving, a drain is waited for. Rooms are only stopped at the deadline.
	drainSlack = 5 * time.Second
	// drainSettle is how long routers get to agree that a host was undrained and
	// not restarted, and a room that was cut short gets to close or resume.
	drainSettle = time.Second
)

// How a drain command ends.
const (
	drainPlanned     = "planned"
	drainEmpty       = "empty"
	drainGone        = "gone"
	drainTimedOut    = "timed_out"
	drainUndrained   = "undrained"
	drainInterrupted = "interrupted"
	drainFailed      = "failed"
)

// Where a room stands in a drain.
const (
	roomMoving     = "moving"
	roomFinishing  = "finishing"
	roomBlocked    = "blocked"
	roomMoved      = "moved"
	roomClosed     = "closed"
	roomCutShort   = "cut_short"
	roomRecovering = "recovering"
)

var roomStates = map[roomdv1.DrainAction]string{
	roomdv1.DrainAction_DRAIN_ACTION_TRANSFER: roomMoving,
	roomdv1.DrainAction_DRAIN_ACTION_FINISH:   roomFinishing,
	roomdv1.DrainAction_DRAIN_ACTION_BLOCKED:  roomBlocked,
}

// drainRoom is a room that was on the host at some time in the drain.
type drainRoom struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	State  string `json:"state"`
	Detail string `json:"detail"`
	Target string `json:"target,omitempty"`
	// AtDeadline is the loss policy that applies if the room is still on the host then.
	AtDeadline string `json:"atDeadline,omitempty"`
	Players    int    `json:"players"`

	finishes bool // it plays on instead of moving
	away     bool // it has left the host
	settled  bool // it has left, and runs elsewhere or is closed
}

// drainProgress is what one command has seen of a drain. It does no I/O.
type drainProgress struct {
	host, incarnation string
	rooms             map[string]*drainRoom
	outcome           string
	gone              bool // the incarnation has ended
	exits             bool // it is to end once it is empty

	skew        time.Duration // this machine's clock less the cluster's
	deadline    time.Time     // by this machine's clock
	changedAt   time.Time     // when a room last left
	undrainedAt time.Time
}

func (p *drainProgress) update(now time.Time, drain *roomdv1.Drain) {
	p.deadline, p.gone, p.undrainedAt = drain.GetDeadline().AsTime().Add(p.skew), false, time.Time{}
	p.exits = drain.GetExits()
	if p.rooms == nil {
		p.rooms = map[string]*drainRoom{}
	}
	staying := map[string]bool{}
	for _, r := range drain.GetRooms() {
		old := p.rooms[r.GetId()]
		staying[r.GetId()] = true
		p.rooms[r.GetId()] = &drainRoom{
			ID: r.GetId(), Type: r.GetType(), State: cmp.Or(roomStates[r.GetAction()], roomBlocked), Detail: r.GetDetail(), Target: r.GetTarget(),
			AtDeadline: words.Of(r.GetAtDeadline()), Players: int(r.GetPlayers()),
			finishes: r.GetAction() == roomdv1.DrainAction_DRAIN_ACTION_FINISH || old != nil && old.finishes,
		}
	}
	p.keepOnly(now, staying)
}

func (p *drainProgress) hostGone(now time.Time) {
	p.gone, p.undrainedAt = true, time.Time{}
	p.keepOnly(now, nil)
}

func (p *drainProgress) keepOnly(now time.Time, staying map[string]bool) {
	for id, room := range p.rooms {
		if !staying[id] && !room.away {
			room.away, room.Target, room.AtDeadline, p.changedAt = true, "", "", now
		}
	}
}

// recordOutcome notes what became of a room that has left. A nil answer means that it has no record.
func (r *drainRoom) recordOutcome(answer *roomdv1.GetRoomResponse) {
	room := answer.GetRoom()
	reason := room.GetEnding().GetReason()
	switch {
	case room == nil:
		r.State, r.Detail, r.settled = roomClosed, "it closed", true
	case room.GetPhase() == roomdv1.Phase_PHASE_CLOSED:
		r.State, r.Detail, r.settled = roomClosed, "it closed as "+words.Of(reason), true
	case answer.GetProgress().GetProtection() != roomdv1.Protection_PROTECTION_UNSPECIFIED:
		// Only a host that runs the room gives this. The phase stays running between hosts.
		r.State, r.Detail, r.settled = roomMoved, "it runs on another host", true
	default:
		r.State, r.Detail = roomRecovering, cmp.Or(room.GetDetail(), "no host has resumed it yet")
	}
	if reason == roomdv1.CloseReason_CLOSE_REASON_AUTHORITY_LOST || r.finishes && r.State != roomClosed {
		r.State = roomCutShort
	}
}

func (p *drainProgress) overdue(now time.Time) bool {
	return now.Sub(p.deadline) > drainSlack && now.Sub(p.changedAt) > drainSlack
}

// checkDone reports whether the command is over, and with what error.
func (p *drainProgress) checkDone(now time.Time) (over bool, err error) {
	// A room cut short under on_loss: wait needs this very host to restart, so it cannot hold up an empty one.
	left := p.sorted(func(r *drainRoom) bool {
		return !r.settled && (r.State != roomCutShort || p.gone || now.Sub(p.changedAt) < drainSettle)
	})
	switch {
	case !p.undrainedAt.IsZero():
		if now.Sub(p.undrainedAt) < drainSettle {
			return false, nil
		}
		p.outcome = drainUndrained
		return true, fmt.Errorf("host %s was undrained before it was empty, and takes rooms again", p.host)
	case len(left) == 0 && p.gone:
		p.outcome = drainGone
	case len(left) == 0:
		p.outcome = drainEmpty
	case p.overdue(now):
		p.outcome = drainTimedOut
		return true, p.notInTime(left)
	default:
		return false, nil
	}
	return true, nil
}

func (p *drainProgress) notInTime(left []*drainRoom) error {
	lines := []string{fmt.Sprintf("host %s is not empty in time, and stays drained", p.host)}
	if !slices.ContainsFunc(left, func(r *drainRoom) bool { return !r.away }) {
		lines[0] = fmt.Sprintf("the rooms have left host %s, but not all of them run elsewhere in time", p.host)
	}
	for _, room := range left {
		lines = append(lines, room.String())
	}
	return errors.New(strings.Join(lines, "\n"))
}

func (r *drainRoom) String() string {
	return fmt.Sprintf("room %s (%s) is %s: %s", r.ID, r.Type, spaced(r.State), r.Detail)
}

func spaced(word string) string { return strings.ReplaceAll(word, "_", " ") }

// sorted lists the rooms that match, by id.
func (p *drainProgress) sorted(match func(*drainRoom) bool) []*drainRoom {
	rooms := []*drainRoom{}
	for _, id := range slices.Sorted(maps.Keys(p.rooms)) {
		if match(p.rooms[id]) {
			rooms = append(rooms, p.rooms[id])
		}
	}
	return rooms
}
