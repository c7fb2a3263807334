package rooms

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// backendSession is too short to be a player's.
const backendSession = "backend"

// backend is the commands of backends, which have no seat and share one session.
type backend struct {
	session  *session // nil until the first command
	requests []*clusterpb.StoredRequest
	callers  []caller
	unlogged bool // it has changed since the last entry was cut
}

// caller waits for a command to be durable. Its seq is 0 if the room took no command from it.
type caller struct {
	conn Conn
	seq  uint64
	// result is kept here too, since the session keeps only so many.
	result *roomdv1.CommandResult
}

func (r *Room) restoreBackend(snapshot *clusterpb.Snapshot) {
	if snapshot.GetBackend() == nil {
		return
	}
	r.backend = backend{session: restoreSession(snapshot.GetBackend()), requests: snapshot.GetRequests()}
	for _, request := range r.backend.requests {
		r.queueRequest(request)
	}
}

func (b *backend) store() (*clusterpb.StoredSeat, []*clusterpb.StoredRequest) {
	if b.session == nil {
		return nil, nil
	}
	b.unlogged = false
	for _, request := range b.requests {
		if request.GetSeq() <= b.session.saved {
			request.Name, request.Body = "", nil
		}
	}
	return b.session.store(), b.requests
}

func (r *Room) queueRequest(request *clusterpb.StoredRequest) {
	if request.GetSeq() > r.backend.session.accepted {
		r.queueCommand(nil, r.backend.session, &roomdv1.Command{Seq: request.GetSeq(), Name: request.GetName(), Body: request.GetBody()})
	}
}

func (r *Room) attachBackend(conn Conn, command *roomdv1.SendCommandRequest) {
	b := &r.backend
	i := slices.IndexFunc(b.requests, func(request *clusterpb.StoredRequest) bool { return request.GetRequestId() == command.GetRequestId() })
	switch {
	case i >= 0:
		b.callers = append(b.callers, caller{conn: conn, seq: b.requests[i].GetSeq(), result: resultOf(b.session.results, b.requests[i].GetSeq())})
		r.backend.answerCallers(&r.conns)
	case r.closingDown():
		b.callers = append(b.callers, caller{conn: conn})
	case b.full(len(command.GetBody())):
		r.conns.refuseAtOnce(conn, apierr.New(apierr.Limit, "too many commands from backends wait in room %s: the limit is %d, or %d bytes",
			r.spec.GetId(), limits.BackendRequests/2, limits.BackendBytes))
	default:
		request := &clusterpb.StoredRequest{RequestId: command.GetRequestId(), Seq: 1, Name: command.GetName(), Body: command.GetBody()}
		if n := len(b.requests); n > 0 {
			request.Seq = b.requests[n-1].GetSeq() + 1
		} else {
			b.session = &session{id: backendSession}
		}
		b.requests = append(b.requests[max(0, len(b.requests)+1-limits.BackendRequests):], request)
		b.callers = append(b.callers, caller{conn: conn, seq: request.GetSeq()})
		b.unlogged = true
		r.log.onceStored(func() { r.queueRequest(request) })
	}
}

func (b *backend) full(more int) bool {
	waiting := 0
	for _, request := range b.requests {
		if request.GetSeq() > b.session.durable {
			waiting, more = waiting+1, more+len(request.GetBody())
		}
	}
	return waiting >= limits.BackendRequests/2 || more > limits.BackendBytes
}

func (b *backend) answerCallers(conns *connections) {
	b.callers = slices.DeleteFunc(b.callers, func(c caller) bool {
		if c.seq == 0 || c.seq > b.session.durable {
			return false
		}
		conns.sendAtOnce(Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_ENDED, To: []Recipient{{Conn: c.conn}}, Payload: encode(response(c.result))})
		return true
	})
}

func (b *backend) noteResult(result *roomdv1.CommandResult) {
	for i := range b.callers {
		if b.callers[i].seq == result.GetSeq() {
			b.callers[i].result = result
		}
	}
}

func resultOf(results []*roomdv1.CommandResult, seq uint64) *roomdv1.CommandResult {
	if i := slices.IndexFunc(results, func(result *roomdv1.CommandResult) bool { return result.GetSeq() == seq }); i >= 0 {
		return results[i]
	}
	return nil
}

func response(result *roomdv1.CommandResult) *roomdv1.SendCommandResponse {
	return &roomdv1.SendCommandResponse{Answer: result.GetAnswer(), Rejection: result.GetRejection(), AnswerLost: result == nil}
}

// Answered returns the outcome that an entry holds of a backend's command, or nil if that was not applied.
func Answered(entry *clusterpb.Entry, requestID string) (*roomdv1.SendCommandResponse, error) {
	snapshot, err := Decode(entry)
	for _, request := range snapshot.GetRequests() {
		if request.GetRequestId() == requestID && request.GetSeq() <= snapshot.GetBackend().GetApplied() {
			return response(resultOf(snapshot.GetBackend().GetResults(), request.GetSeq())), nil
		}
	}
	return nil, err
}

func (b *backend) refuseCallers(conns *connections, err *apierr.Error) {
	for _, c := range b.callers {
		conns.refuseAtOnce(c.conn, err)
	}
	b.callers = nil
}
