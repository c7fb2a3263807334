package rooms

import (
	"cmp"
	"maps"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/request"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// askers is the other rooms that wait here for an answer. Each is told only what is stored.
type askers struct {
	byConn   map[Conn]*asker
	commands []*asker
	byActor  map[string][]*asker // those who watch an actor
	stirred  []*asker            // and may have something to hear
}

type asker struct {
	conn    Conn
	ask     *clusterpb.Ask
	seq     uint64 // of its command
	outcome *roomdv1.Reply
	stirred bool
}

func watches(ask *clusterpb.Ask) bool {
	return ask.GetReserved() || ask.GetRequest().GetKind() == request.Watch
}

func (r *Room) attachAsker(conn Conn, ask *clusterpb.Ask) {
	as, a, got := &r.askers, &asker{conn: conn, ask: ask}, r.received.byID[ask.GetId()]
	if as.byConn == nil {
		as.byConn, as.byActor = map[Conn]*asker{}, map[string][]*asker{}
	}
	as.byConn[conn] = a
	switch {
	case r.stage > running:
		return // its router takes it to the next host, or to the tombstone
	case watches(ask):
		r.watch(a)
		return
	case got == nil && r.Lingers():
		refusal := cmp.Or(r.refuseForgotten(ask), Closed(r.spec.GetId(), r.end.decided))
		r.log.onceStored(func() { r.answerAsker(a, Failed(refusal)) })
		return
	case got == nil && r.closingDown():
		return
	case got == nil:
		var err *apierr.Error
		if got, err = r.take(ask); err != nil {
			r.answerAsker(a, Failed(err))
			return
		}
	}
	if a.seq, a.outcome = got.GetSeq(), outcomeFor(got); a.seq == 0 {
		r.log.onceStored(func() { r.answerAsker(a, a.outcome) })
		return
	}
	if as.commands = append(as.commands, a); r.Lingers() {
		r.log.onceStored(r.refuseCommands)
	}
	r.answerCommands()
}

// take acts on a request that the room does not remember. After an error it still does not.
func (r *Room) take(ask *clusterpb.Ask) (*receipt, *apierr.Error) {
	req := ask.GetRequest()
	if err := r.mayReceive(ask, request.Size(req)); err != nil {
		return nil, err
	}
	if req.GetKind() == request.Command {
		return r.receiveCommand(ask), nil
	}
	return r.receiveReservation(ask)
}

func (as *askers) gone(a *asker) bool { return as.byConn[a.conn] != a }

func (r *Room) answerAsker(a *asker, reply *roomdv1.Reply) {
	if !r.askers.gone(a) {
		delete(r.askers.byConn, a.conn)
		r.conns.sendAtOnce(Delivery{Kind: clusterpb.DeliveryKind_DELIVERY_KIND_ENDED, To: []Recipient{{Conn: a.conn}}, Payload: encode(reply)})
	}
}

// noteOutcome gives askers their own copy, since the room keeps only so many answers.
func (as *askers) noteOutcome(got *receipt) {
	for _, a := range as.commands {
		if a.seq == got.GetSeq() {
			a.outcome = outcomeFor(got)
		}
	}
}

func (r *Room) answerCommands() {
	r.askers.commands = slices.DeleteFunc(r.askers.commands, func(a *asker) bool {
		if a.seq <= r.received.session.durable {
			r.answerAsker(a, a.outcome)
		}
		return r.askers.gone(a)
	})
}

// refuseCommands answers those that the game will never get. The room's ending must be stored.
func (r *Room) refuseCommands() {
	for _, a := range r.askers.commands {
		if a.seq > r.received.session.applied {
			r.answerAsker(a, Failed(Closed(r.spec.GetId(), r.end.decided)))
		}
	}
}

func (r *Room) watch(a *asker) {
	as := &r.askers
	if r.news(a.ask) != nil {
		r.stir(a)
		return
	}
	for _, actor := range request.Actors(a.ask.GetRequest().GetPlaces()) {
		as.byActor[actor] = append(as.byActor[actor], a)
	}
}

func (as *askers) detach(conn Conn) {
	if a := as.byConn[conn]; a != nil {
		delete(as.byConn, conn)
		as.unwatch(a)
	}
}

func (as *askers) unwatch(a *asker) {
	for _, actor := range request.Actors(a.ask.GetRequest().GetPlaces()) {
		if as.byActor[actor] = slices.DeleteFunc(as.byActor[actor], func(other *asker) bool { return other == a }); len(as.byActor[actor]) == 0 {
			delete(as.byActor, actor)
		}
	}
}

// noteWhereabouts is called when an actor has gained or lost a seat or a reservation.
func (r *Room) noteWhereabouts(actor string) {
	for _, a := range r.askers.byActor[actor] {
		r.stir(a)
	}
}

func (r *Room) stir(a *asker) {
	if !a.stirred {
		a.stirred, r.askers.stirred = true, append(r.askers.stirred, a)
		r.log.storeSoon()
	}
}

// answerWatchers runs as an entry is cut, so that each hears exactly what that holds.
func (r *Room) answerWatchers() {
	for _, a := range r.askers.stirred {
		a.stirred = false
		if news := r.news(a.ask); news != nil {
			r.askers.unwatch(a)
			r.log.afterNext = append(r.log.afterNext, func() { r.answerAsker(a, news) })
		} else if !r.askers.gone(a) {
			r.askers.unwatch(a)
			r.watch(a)
		}
	}
	r.askers.stirred = nil
}

// news is what a move or a watch has to hear, or nil.
func (r *Room) news(ask *clusterpb.Ask) *roomdv1.Reply {
	reply, got := new(roomdv1.Reply), r.received.byID[ask.GetId()]
	for _, actor := range request.Actors(ask.GetRequest().GetPlaces()) {
		held, seated := r.holds.byActor[actor], r.seatOf[actor] != nil
		switch {
		case !ask.GetReserved() && (seated || held != nil):
		case held != nil && got != nil && held.receipt == got:
		case ask.GetReserved() && (slices.Contains(got.GetArrived(), actor) || got == nil && seated):
			reply.Arrived = append(reply.Arrived, actor)
		default:
			reply.Missing = append(reply.Missing, actor)
		}
	}
	if len(reply.Arrived)+len(reply.Missing) == 0 {
		return nil
	}
	return reply
}

func (r *Room) refuseAskers(err *apierr.Error) {
	for _, conn := range slices.SortedFunc(maps.Keys(r.askers.byConn), byConn) {
		r.conns.refuseAtOnce(conn, err)
	}
	r.askers = askers{}
}

// LastWord is a closed room's answer to an ask, or nil if it has none but that it is closed.
func LastWord(tombstone *clusterpb.Entry, ask *clusterpb.Ask) *roomdv1.Reply {
	snapshot, _ := Decode(tombstone) // one that does not decode remembers nothing
	i := slices.IndexFunc(snapshot.GetReceived(), func(got *receipt) bool { return got.GetId() == ask.GetId() })
	switch {
	case i < 0 && !watches(ask) && snapshot.GetForgottenUs() != 0 && ask.GetMadeUs() <= snapshot.GetForgottenUs():
		return outcomeFor(&receipt{Error: answerLost()})
	case i < 0 || snapshot.GetReceived()[i].GetSeq() > snapshot.GetRooms().GetApplied():
		return nil
	case !ask.GetReserved():
		return outcomeFor(snapshot.GetReceived()[i])
	}
	reply := new(roomdv1.Reply)
	for _, actor := range request.Actors(ask.GetRequest().GetPlaces()) {
		if slices.Contains(snapshot.GetReceived()[i].GetArrived(), actor) {
			reply.Arrived = append(reply.Arrived, actor)
		} else {
			reply.Missing = append(reply.Missing, actor)
		}
	}
	return reply
}
