package rooms

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// requests is what the room has asked of others. Each stays in the log until
// the game has handled its reply, and whoever claims the room sends it again.
type requests struct {
	table[*sent]
	last, stored uint64 // counters
	bytes        int
	unstamped    []*sent
	// heard is those whose replies an authority has handled, and that its blob does not show yet.
	heard      []*sent
	unreported []Replied
}

// sent is one request.
type sent struct {
	*clusterpb.SentRequest
	size     int
	restored bool    // an earlier owner may have tried it
	errand   *errand // of its latest step, or nil
	move
}

// Replied is a request that has had its outcome.
type Replied struct {
	Kind  roomdv1.RequestKind
	Name  string
	Error *roomdv1.Error // nil if it succeeded
}

// Replies hands over the outcomes since the last call, to be counted and logged.
func (r *Room) Replies() (replies []Replied) {
	replies, r.requests.unreported = r.requests.unreported, nil
	return replies
}

var errMasterAsks = apierr.New(apierr.Forbidden, "a master client may make no requests")

func (r *Room) restoreRequests(snapshot *clusterpb.Snapshot) {
	r.requests.last, r.requests.stored = snapshot.GetRequested(), snapshot.GetRequested()
	for _, stored := range inOrderMade(snapshot.GetSent()) {
		r.addRequest(stored).restored = true
	}
}

func inOrderMade(stored []*clusterpb.SentRequest) []*clusterpb.SentRequest {
	return slices.SortedFunc(slices.Values(stored), func(a, b *clusterpb.SentRequest) int {
		return cmp.Compare(a.GetRequest().GetCounter(), b.GetRequest().GetCounter())
	})
}

func (q *requests) awaited() (counters []uint64) {
	for s := range maps.Values(q.byID) {
		counters = append(counters, s.GetRequest().GetCounter())
	}
	slices.Sort(counters)
	return counters
}

func (q *requests) check(changes *roomdv1.Changes) error {
	next, size := q.last+1, 0
	for _, req := range changes.GetRequests() {
		if req.GetCounter() == 0 || req.GetCounter() > next {
			return fmt.Errorf("request %.80q has the counter %d, and the next is %d", req.GetName(), req.GetCounter(), next)
		}
		if err := request.Check(req); err != nil {
			return err
		}
		next, size = max(next, req.GetCounter()+1), size+request.Size(req)
	}
	if n := len(q.byID) + int(next-q.last-1); n > 4*limits.SentRequests {
		return fmt.Errorf("%d requests wait for the game to handle their replies", n)
	}
	if changes.GetState() != nil {
		return nil // an authority that accepts a room again repeats the requests of several turns
	}
	return limits.CheckSize("one turn's requests", size, limits.HooksOfOutput*limits.HookRequestBytes)
}

// takeRequests comes after the seats have changed, since a move may be of a player who has just joined.
func (r *Room) takeRequests(made []*roomdv1.Request) {
	q := &r.requests
	for _, req := range made {
		if req.GetCounter() <= q.last {
			continue
		}
		q.last = req.GetCounter()
		stored := &clusterpb.SentRequest{
			Id: request.ID(r.spec.GetId(), q.last), Request: req, DeadlineUs: (r.clock.reading + request.Timeout(req)).Microseconds(),
		}
		if refusal := r.refuseRequest(stored); refusal != nil {
			stored.Refusal = refusal.Detail
			dropContents(req)
		}
		q.unstamped = append(q.unstamped, r.addRequest(stored))
	}
}

func (r *Room) refuseRequest(stored *clusterpb.SentRequest) *apierr.Error {
	switch q := &r.requests; {
	case roomtype.PlayerRun(r.declared()):
		return errMasterAsks
	case len(q.byID) >= limits.SentRequests || q.bytes+request.Size(stored.GetRequest()) > limits.SentBytes:
		return apierr.New(apierr.Limit, "too many requests wait for their replies: the limit is %d, or %d bytes", limits.SentRequests, limits.SentBytes)
	case stored.GetRequest().GetKind() == request.Move:
		return r.checkMovers(stored)
	}
	return nil
}

// dropContents leaves of a request what its reply needs.
func dropContents(req *roomdv1.Request) {
	req.Body, req.To = nil, &roomdv1.Destination{RoomId: req.GetTo().GetRoomId()}
	for _, place := range req.GetPlaces() {
		place.Payload = nil
	}
}

func (r *Room) addRequest(stored *clusterpb.SentRequest) *sent {
	s := &sent{SentRequest: stored}
	r.noteMovers(s)
	r.storeStep(s)
	return s
}

// storeStep takes a request's next step once the request is stored as it now stands.
func (r *Room) storeStep(s *sent) {
	q := &r.requests
	q.bytes -= s.size
	s.size = request.Size(s.GetRequest())
	q.bytes += s.size
	q.put(s)
	r.log.onceStored(func() {
		q.stored = max(q.stored, s.GetRequest().GetCounter())
		r.step(s)
	})
}

func (r *Room) step(s *sent) {
	ask := s.ask()
	switch {
	case r.stage > running || r.requests.byID[s.GetId()] != s:
	case s.GetRefusal() != nil:
		r.reply(s, &roomdv1.Reply{Error: s.GetRefusal()})
	case s.GetRequest().GetKind() == request.Move && len(ask.GetRequest().GetPlaces()) == 0:
		r.reply(s, new(roomdv1.Reply))
	case s.GetReserved():
		r.sendMovers(s, ask)
	default:
		s.errand = r.startErrand(ask, micros(s.GetDeadlineUs()), func(reply *roomdv1.Reply) { r.stepDone(s, reply) })
	}
}

// ask leaves out the context, and the players whose move is settled.
func (s *sent) ask() *clusterpb.Ask {
	req := s.GetRequest()
	return &clusterpb.Ask{Id: s.GetId(), MadeUs: s.GetMadeUs(), Reserved: s.GetReserved(), Request: &roomdv1.Request{
		Kind: req.GetKind(), Name: req.GetName(), To: req.GetTo(), Backend: req.GetBackend(), Body: req.GetBody(), HoldMs: req.GetHoldMs(),
		TimeoutMs: req.GetTimeoutMs(), Places: slices.DeleteFunc(slices.Clone(req.GetPlaces()), s.settled),
	}}
}

// OnlyFinds reports whether an ask is only to find or create the room that its request is for.
// That id is stored before anything is done there: a key may name another room by the time of a repeat.
func OnlyFinds(req *roomdv1.Request) bool {
	to := req.GetTo()
	whole := req.GetKind() == request.Call || req.GetKind() == request.Create || request.Reserves(req) && to.GetKey() == ""
	return to.GetRoomId() == "" && !whole
}

func (r *Room) stepDone(s *sent, reply *roomdv1.Reply) {
	req := s.GetRequest()
	switch {
	case req.GetKind() == request.Call && reply.GetError().GetCode() == apierr.NotFound && (s.restored || s.errand.cause != ""):
		// The backend may have had an earlier try, before an operator removed it.
		r.reply(s, Failed(apierr.New(apierr.TimedOut, "%s", reply.GetError().GetMessage())))
	case reply.GetError() != nil:
		r.reply(s, reply)
	case OnlyFinds(req):
		req.To = &roomdv1.Destination{RoomId: reply.GetRoomId()}
		r.storeStep(s)
	case req.GetKind() == request.Move:
		r.noteReserved(s, cmp.Or(req.GetTo().GetRoomId(), reply.GetRoomId()))
	default:
		r.reply(s, reply)
	}
}

// reply gives the game a request's outcome.
func (r *Room) reply(s *sent, reply *roomdv1.Reply) {
	req, q := s.GetRequest(), &r.requests
	reply.Counter, reply.Name, reply.Context = req.GetCounter(), req.GetName(), req.GetContext()
	reply.RoomId = cmp.Or(reply.GetRoomId(), req.GetTo().GetRoomId())
	if req.GetKind() == request.Move {
		reply.Arrived, reply.Missing = s.tally()
	}
	q.unreported = append(q.unreported, Replied{req.GetKind(), req.GetName(), reply.GetError()})
	r.tellGame(nil, func() {
		r.releaseMovers(s, request.Actors(req.GetPlaces()))
		if q.heard = append(q.heard, s); r.binding == nil || !r.binding.savesWhenDue || r.end.decided != nil {
			r.dropHeard()
		}
	}, &roomdv1.TurnEvent{Event: &roomdv1.TurnEvent_Reply{Reply: reply}})
}

func (r *Room) dropHeard() {
	q := &r.requests
	for _, s := range q.heard {
		q.remove(s)
		q.bytes, s.size = q.bytes-s.size, 0
		r.log.noteChange()
	}
	q.heard = nil
}

// adoptReplies ends the requests whose replies an authority's state shows. Sent again, one that it knows
// as failed could take effect, and the next authority would get its reply a second time.
func (r *Room) adoptReplies(counters []uint64) {
	q := &r.requests
	for _, counter := range counters {
		s := q.byID[request.ID(r.spec.GetId(), counter)]
		if s == nil {
			continue
		}
		if s.errand != nil {
			s.errand.over = true
		}
		r.releaseMovers(s, request.Actors(s.GetRequest().GetPlaces()))
		q.heard = append(q.heard, s)
		r.dropHeard()
	}
}

func (r *Room) cutRequests(snapshot *clusterpb.Snapshot, whole bool) (gone []string) {
	q := &r.requests
	for _, s := range q.unstamped {
		s.MadeUs = r.now.UnixMicro()
	}
	changed, gone := q.cut(whole)
	for _, s := range changed {
		snapshot.Sent = append(snapshot.Sent, s.SentRequest)
	}
	snapshot.Requested, q.unstamped = q.last, nil
	return gone
}

// LastAsks lists the requests that a closed room has left to send. Nobody waits for their replies.
func LastAsks(tombstone *clusterpb.Entry) (asks []*clusterpb.Ask) {
	snapshot, _ := Decode(tombstone) // one that does not decode has none to give
	for _, stored := range inOrderMade(snapshot.GetSent()) {
		if kind := stored.GetRequest().GetKind(); stored.GetRefusal() == nil && kind != request.Move && kind != request.Watch {
			ask := (&sent{SentRequest: stored}).ask()
			ask.From = &roomdv1.Sender{RoomId: tombstone.GetSpec().GetId(), Type: tombstone.GetSpec().GetType().GetName()}
			asks = append(asks, ask)
		}
	}
	return asks
}
