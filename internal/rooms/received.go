package rooms

import (
	"cmp"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// roomsSession is too short to be a player's.
const roomsSession = "rooms"

type receipt = clusterpb.ReceivedRequest

// received is other rooms' commands and reservations, remembered so that a repeat has no effect.
//
// A request that is no newer than one which has been forgotten is never taken. So
// none takes effect twice, however late its repeat and whatever the clocks say.
type received struct {
	table[*receipt]
	order       []*receipt // in which they may be forgotten
	forgottenUS int64
	bytes       int // of commands' bodies and of places

	session  *session   // nil until the first command
	commands []*receipt // those whose effect is not cut yet, by number

	answered    []*receipt // those that hold an answer or an error's message, oldest first
	answerBytes int
}

func (r *Room) restoreReceived(snapshot *clusterpb.Snapshot) {
	in := &r.received
	in.forgottenUS, in.order = snapshot.GetForgottenUs(), slices.Clone(snapshot.GetReceived())
	slices.SortStableFunc(in.order, func(a, b *receipt) int { return cmp.Compare(a.GetChangedUs(), b.GetChangedUs()) })
	if snapshot.GetRooms() != nil {
		in.session = restoreSession(snapshot.GetRooms())
	}
	for _, got := range in.order {
		in.put(got)
		if r.holdPlaces(got); got.GetName() != "" {
			in.commands, in.bytes = append(in.commands, got), in.bytes+commandSize(got)
			got.Answer, got.Error = nil, answerLost()
		}
		in.keepAnswer(got)
	}
	slices.SortFunc(in.commands, func(a, b *receipt) int { return cmp.Compare(a.GetSeq(), b.GetSeq()) })
	for _, got := range in.commands {
		r.queueReceived(got)
	}
}

func commandSize(got *receipt) int {
	return limits.RequestOverhead + len(got.GetName()) + len(got.GetBody())
}

func answerLost() *roomdv1.Error { return &roomdv1.Error{Code: apierr.TimedOut} }

// refuseForgotten refuses a request that the room may have taken, and forgotten since.
func (r *Room) refuseForgotten(ask *clusterpb.Ask) *apierr.Error {
	if upTo := r.received.forgottenUS; upTo == 0 || ask.GetMadeUs() > upTo {
		return nil
	}
	return apierr.New(apierr.TimedOut, "the request is older than those that room %s remembers", r.spec.GetId())
}

// mayReceive returns why the room takes no request of this size now, or nil.
func (r *Room) mayReceive(ask *clusterpb.Ask, size int) *apierr.Error {
	in := &r.received
	switch r.forgetReceived(); {
	case r.refuseForgotten(ask) != nil:
		return r.refuseForgotten(ask)
	case len(in.byID) >= limits.ReceivedRequests || in.bytes+size > limits.ReceivedBytes:
		return apierr.New(apierr.Limit, "room %s has too many requests: the limit is %d in %s, or %d bytes that wait",
			r.spec.GetId(), limits.ReceivedRequests, words.Duration(limits.RequestMemory), limits.ReceivedBytes)
	case in.size()+size > limits.RememberedBytes || r.size()+size > limits.Entry-askersMargin:
		return apierr.New(apierr.Limit, "room %s has no space to remember another request", r.spec.GetId())
	}
	return nil
}

func (r *Room) receive(ask *clusterpb.Ask) *receipt {
	got := &receipt{Id: ask.GetId(), MadeUs: ask.GetMadeUs()}
	r.received.order = append(r.received.order, got)
	r.touch(got)
	return got
}

func (r *Room) touch(got *receipt) {
	got.ChangedUs = r.now.UnixMicro()
	r.received.put(got)
	r.log.noteChange()
}

// crowded reports whether the room should keep only the requests that changed lately.
func (r *Room) crowded() bool {
	in := &r.received
	return len(in.order) > limits.KeptRequests || in.size() > limits.RememberedBytes/2 || r.size() > limits.Entry-2*askersMargin
}

// forgetReceived goes past a few that are in use, so that those do not hold up the rest.
func (r *Room) forgetReceived() {
	in, before := &r.received, r.now.Add(-limits.RequestMemory).UnixMicro()
	for passed := 0; len(in.order) > 0 && passed < 8 && in.order[0].GetChangedUs() < before && r.crowded(); {
		got := in.order[0]
		if in.order = in.order[1:]; got.GetFrom() != nil || got.GetMadeUs() >= before {
			in.order, passed = append(in.order, got), passed+1
			continue
		}
		in.remove(got)
		in.forgottenUS = max(in.forgottenUS, got.GetMadeUs())
	}
}

func (r *Room) receiveCommand(ask *clusterpb.Ask) *receipt {
	in, got := &r.received, r.receive(ask)
	if in.session == nil {
		in.session = &session{id: roomsSession}
	}
	if got.Seq = in.session.accepted + 1; len(in.commands) > 0 {
		got.Seq = max(got.GetSeq(), in.commands[len(in.commands)-1].GetSeq()+1)
	}
	got.From, got.Name, got.Body, got.Error = ask.GetFrom(), ask.GetRequest().GetName(), ask.GetRequest().GetBody(), answerLost()
	in.commands, in.bytes = append(in.commands, got), in.bytes+commandSize(got)
	r.log.onceStored(func() { r.queueReceived(got) })
	return got
}

func (r *Room) queueReceived(got *receipt) {
	if s := r.received.session; got.GetSeq() > s.accepted {
		for _, event := range r.queueCommand(nil, s, &roomdv1.Command{Seq: got.GetSeq(), Name: got.GetName(), Body: got.GetBody()}).events {
			event.GetCommand().From = got.GetFrom()
		}
	}
}

func (r *Room) noteReceivedResult(result *roomdv1.CommandResult) {
	in := &r.received
	i, found := slices.BinarySearchFunc(in.commands, result.GetSeq(), func(got *receipt, seq uint64) int { return cmp.Compare(got.GetSeq(), seq) })
	if !found {
		return
	}
	got := in.commands[i]
	if got.Answer, got.Error = result.GetAnswer(), nil; result.GetRejection() != "" {
		got.Answer, got.Error = nil, apierr.New(apierr.Refused, "%s", result.GetRejection()).Detail
	}
	r.touch(got)
	r.askers.noteOutcome(got)
	in.keepAnswer(got)
}

func answerSize(got *receipt) int { return len(got.GetAnswer()) + len(got.GetError().GetMessage()) }

// keepAnswer makes space for an outcome, by dropping the words of the oldest.
func (in *received) keepAnswer(got *receipt) {
	if answerSize(got) > 0 {
		in.answered, in.answerBytes = append(in.answered, got), in.answerBytes+answerSize(got)
	}
	for len(in.answered) > 0 && (in.answerBytes > limits.KeptAnswers || in.byID[in.answered[0].GetId()] == nil) {
		old := in.answered[0]
		in.answered, in.answerBytes = in.answered[1:], in.answerBytes-answerSize(old)
		old.Answer, old.Error = nil, &roomdv1.Error{Code: cmp.Or(old.GetError().GetCode(), apierr.TimedOut)}
		if in.byID[old.GetId()] != nil {
			in.put(old)
		}
	}
}

func outcomeFor(got *receipt) *roomdv1.Reply {
	if failure := got.GetError(); failure != nil && failure.GetMessage() == "" {
		return Failed(apierr.New(failure.GetCode(), "the room has handled the request, and no longer has its answer"))
	}
	return &roomdv1.Reply{Answer: got.GetAnswer(), Error: got.GetError()}
}

func (r *Room) cutReceived(snapshot *clusterpb.Snapshot, whole bool) (gone []string) {
	in := &r.received
	for len(in.commands) > 0 && in.commands[0].GetSeq() <= in.session.saved {
		got := in.commands[0]
		in.commands, in.bytes = in.commands[1:], in.bytes-commandSize(got)
		got.From, got.Name, got.Body = nil, "", nil
		in.put(got)
	}
	r.forgetReceived()
	if snapshot.ForgottenUs = in.forgottenUS; in.session != nil {
		snapshot.Rooms = in.session.store()
	}
	snapshot.Received, gone = in.cut(whole)
	r.answerWatchers()
	return gone
}
