package rooms

import (
	"strconv"
	"strings"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// maxEndedSessions is how many actors' last sessions a room remembers, at least.
const maxEndedSessions = 1024

// endedSessions has each actor's last session that ended under this epoch, in two generations.
type endedSessions struct{ newer, older map[string]endedSession }

type endedSession struct {
	id    string
	frame *roomdv1.Ended
}

func (e *endedSessions) note(s *session, frame *roomdv1.Ended) {
	if frame.GetReason() == roomdv1.LeaveReason_LEAVE_REASON_EXPIRED {
		return // its client may never have heard of the seat, and still be trying to join
	}
	if e.newer == nil || len(e.newer) >= maxEndedSessions {
		e.older, e.newer = e.newer, map[string]endedSession{}
	}
	e.newer[s.seat.actor] = endedSession{s.id, frame}
}

func (e *endedSessions) of(actor string) endedSession {
	if last, ok := e.newer[actor]; ok {
		return last
	}
	return e.older[actor]
}

// superseded returns the end of a join that its own session, or a later one of its client, has overtaken.
// Otherwise it is nil. Hellos on two connections, or on two links for one connection, may arrive in either order.
func (r *Room) superseded(c *client) *roomdv1.Ended {
	id, s, a, last := c.hello.GetSession(), r.seatOf[c.actor], r.applicants[c.actor], r.ended.of(c.actor)
	switch {
	case last.id == id:
		return last.frame
	case laterJoin(last.id, id), s != nil && laterJoin(s.session.id, id), a != nil && laterJoin(a.session.id, id):
		return &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_REPLACED}
	}
	return nil
}

// laterJoin reports whether two sessions' ids are CLIENT#N of one client, and the first has the higher N.
func laterJoin(id, than string) bool {
	client, number, _ := strings.Cut(id, "#")
	other, same := strings.CutPrefix(than, client+"#")
	n, err := strconv.ParseUint(number, 10, 64)
	m, otherErr := strconv.ParseUint(other, 10, 64)
	return same && err == nil && otherErr == nil && n > m
}
