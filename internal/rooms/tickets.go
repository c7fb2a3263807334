package rooms

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// ticket is a seat's latest. It follows from what is stored, so it holds across hosts.
func (b *binding) ticket(s *seat) string {
	mac := hmac.New(sha256.New, b.grant.GetSecret())
	_, _ = fmt.Fprintf(mac, "%q %q %d", s.actor, s.session.id, s.session.ticket.GetSerial())
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func redeemed(ticket *clusterpb.StoredTicket) bool { return ticket != nil && ticket.RedeemedBy != nil }

func (r *Room) sendTicket(s *seat) {
	if c := s.viewer(); c != nil && r.binding.grant.GetAddress() != "" && !redeemed(s.session.ticket) {
		r.conns.send(c, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ticket{
			Ticket: &roomdv1.Ticket{Address: r.binding.grant.GetAddress(), Ticket: r.binding.ticket(s)},
		}})
	}
}

func (r *Room) redeem(req *roomdv1.Redeem) {
	answer := &roomdv1.Redeemed{RequestId: req.GetRequestId()}
	reply := func() {
		r.sendToAuthority(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Redeemed{Redeemed: answer}})
	}
	i := slices.IndexFunc(r.seats.list, func(s *seat) bool {
		return !s.departing() && hmac.Equal([]byte(r.binding.ticket(s)), []byte(req.GetTicket()))
	})
	switch err := limits.CheckText("the request id", req.GetRequestId()); {
	case err != nil:
		answer.Refusal = err.Error()
	case i < 0:
		answer.Refusal = "no seat in this room has that ticket"
	case redeemed(r.seats.list[i].session.ticket) && r.seats.list[i].session.ticket.GetRedeemedBy() != req.GetRequestId():
		answer.Refusal = "the ticket has been used"
	case len(r.log.afterNext) >= maxUnannounced:
		answer.Refusal = "too much waits for the room's store"
	default:
		s := r.seats.list[i]
		answer.Actor = s.actor
		s.session.ticket = &clusterpb.StoredTicket{Serial: s.session.ticket.GetSerial(), RedeemedBy: new(req.GetRequestId())}
		r.returnFromGrace(s)
		r.log.onceStored(reply)
		return
	}
	reply()
}

func (r *Room) dropped(actor string) {
	s := r.seatOf[actor]
	if s == nil || s.session.ticket.GetDropped() || r.binding.grant.GetAddress() == "" {
		return
	}
	s.session.ticket = &clusterpb.StoredTicket{Serial: s.session.ticket.GetSerial() + 1, Dropped: true}
	r.startGrace(s)
	r.log.onceStored(func() { r.sendTicket(s) })
}
