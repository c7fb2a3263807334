package rooms

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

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

// holders finds a seat by its ticket. It goes by digests, so that a search's time tells nothing of a ticket.
type holders struct {
	byDigest map[[sha256.Size]byte]*seat // nil until the first search
	digests  map[*seat][sha256.Size]byte
}

func (h *holders) put(s *seat, ticket string) {
	h.forget(s)
	digest := sha256.Sum256([]byte(ticket))
	h.byDigest[digest], h.digests[s] = s, digest
}

func (h *holders) forget(s *seat) {
	delete(h.byDigest, h.digests[s])
	delete(h.digests, s)
}

// holder returns the seat whose latest ticket this is, or nil.
func (r *Room) holder(ticket string) *seat {
	b := r.binding
	if b.holders.byDigest == nil {
		b.holders = holders{map[[sha256.Size]byte]*seat{}, map[*seat][sha256.Size]byte{}}
		for _, s := range r.seats.list {
			b.holders.put(s, b.ticket(s))
		}
	}
	if s := b.holders.byDigest[sha256.Sum256([]byte(ticket))]; s != nil && !s.departing() && b.ticket(s) == ticket {
		return s
	}
	return nil
}

func redeemed(ticket *clusterpb.StoredTicket) bool { return ticket != nil && ticket.RedeemedBy != nil }

func (r *Room) sendTicket(s *seat) {
	if c := s.viewer(); c != nil && r.binding.grant.GetAddress() != "" && !redeemed(s.session.ticket) {
		ticket := r.binding.ticket(s)
		if r.binding.holders.byDigest != nil && r.seated(s) {
			r.binding.holders.put(s, ticket)
		}
		r.conns.send(c, &roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ticket{
			Ticket: &roomdv1.Ticket{Address: r.binding.grant.GetAddress(), Ticket: ticket},
		}})
	}
}

func (r *Room) longestRedeemID() int {
	if r.declared().GetCapacity() > limits.Seats {
		return limits.LobbyRedeemID
	}
	return limits.Text
}

func (r *Room) redeem(req *roomdv1.Redeem) {
	answer := &roomdv1.Redeemed{RequestId: req.GetRequestId()}
	reply := func() {
		r.sendToAuthority(&roomdv1.BindResponse{Frame: &roomdv1.BindResponse_Redeemed{Redeemed: answer}})
	}
	s := r.holder(req.GetTicket())
	switch err := limits.CheckText("the request id", req.GetRequestId()); {
	case err != nil:
		answer.Refusal = err.Error()
	case len(req.GetRequestId()) > r.longestRedeemID():
		answer.Refusal = limits.CheckSize("the request id", len(req.GetRequestId()), r.longestRedeemID()).Error()
	case s == nil:
		answer.Refusal = "no seat in this room has that ticket"
	case redeemed(s.session.ticket) && s.session.ticket.GetRedeemedBy() != req.GetRequestId():
		answer.Refusal = "the ticket has been used"
	case r.tooMuchUnannounced():
		answer.Refusal = "too much waits for the room's store"
	default:
		answer.Actor = s.actor
		s.session.ticket = &clusterpb.StoredTicket{Serial: s.session.ticket.GetSerial(), RedeemedBy: new(req.GetRequestId())}
		r.seats.unlogged.Add(s)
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
	r.seats.unlogged.Add(s)
	r.startGrace(s)
	r.log.onceStored(func() { r.sendTicket(s) })
}
