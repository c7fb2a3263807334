package queue

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/sdk/room"
)

const (
	reportInterval = 2 * time.Second // each change of the properties goes to every client
	keptWaits      = 32
	maxProblem     = 500 // bytes
)

// ProblemProperty says what stops a queue's matches, or is empty. Its name keeps it from players.
const ProblemProperty = "roomd.problem"

// How each kind of problem begins. A success of its own kind clears it.
const (
	makingProblem  = "cannot make a match's room: "
	pairingProblem = "pairing failed: "
)

func (l *ledger) complain(problem string) {
	l.Problem = strings.ToValidUTF8(problem[:min(len(problem), maxProblem)], "")
}

func (l *ledger) solved(kind string) {
	if strings.HasPrefix(l.Problem, kind) {
		l.Problem = ""
	}
}

func (l *ledger) noteWait(ms int64) {
	l.Matched, l.WaitedMs, l.RecentMs = l.Matched+1, l.WaitedMs+ms, latest(append(l.RecentMs, ms), keptWaits)
}

// planReport keeps a report coming while there are tickets, and for the last change after that.
func (q *queue) planReport(r *room.Room) {
	if _, set := r.TimerLeft(reportTimer); !set && (len(q.tickets) > 0 || q.reported != q.ledger.summary()) {
		r.SetTimer(reportTimer, q.nextReport-r.Now())
	}
}

// summary changes whenever what an empty queue reports does.
type summary struct {
	ended   int64
	problem string
}

func (l *ledger) summary() summary { return summary{l.Matched + l.Cancelled, l.Problem} }

// report publishes the queue's figures as the room's properties.
func (q *queue) report(r *room.Room) {
	var tickets, players, longest, typical int64
	for _, t := range q.tickets {
		if t.first(arrived) < 0 {
			tickets, players, longest = tickets+1, players+int64(len(t.Members)), max(longest, t.waited(r.Now()).Milliseconds())
		}
	}
	l := q.ledger
	if len(l.RecentMs) > 0 {
		typical = slices.Sorted(slices.Values(l.RecentMs))[len(l.RecentMs)/2]
	}
	for name, n := range map[string]int64{
		"tickets": tickets, "players": players, "longest_wait_ms": longest, "typical_wait_ms": typical,
		"matches_total": l.Matches, "matched_total": l.Matched, "cancelled_total": l.Cancelled, "waited_ms_total": l.WaitedMs,
	} {
		r.SetProperty(name, strconv.FormatInt(n, 10))
	}
	r.SetProperty("queue", q.Name)
	r.SetProperty("declaration", string(mustJSON(q.public())))
	r.SetProperty(ProblemProperty, l.Problem)
	r.CancelTimer(reportTimer)
	q.reported, q.nextReport = l.summary(), r.Now()+reportInterval
}
