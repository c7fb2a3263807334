package router

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

var errNoGuests = apierr.New(apierr.Forbidden, "this router takes no guests: start it with --guests")

type guestService struct {
	roomdv1.UnimplementedGuestServiceServer
	*Router
}

func (s guestService) SignInGuest(ctx context.Context, req *roomdv1.SignInGuestRequest) (*roomdv1.SignInGuestResponse, error) {
	if !s.cfg.Guests {
		return nil, errNoGuests
	}
	var guest auth.Guest
	var err error
	kind := "renewed"
	if req.GetCredential() != "" {
		guest, err = s.cfg.Key.RenewGuest(req.GetCredential(), time.Now())
	} else if kind, err = "new", s.perAddress.signUp(ctx); err == nil {
		guest, err = s.cfg.Key.NewGuest(time.Now())
	}
	if apierr.Is(err, apierr.BadToken) || apierr.Is(err, apierr.TokenExpired) {
		s.metrics.guests.WithLabelValues("bad_credential").Inc()
	}
	if err != nil {
		return nil, err
	}
	s.metrics.guests.WithLabelValues(kind).Inc()
	return &roomdv1.SignInGuestResponse{
		Actor: guest.Actor, Token: guest.Token, ExpiresAt: timestamppb.New(guest.TokenExpires),
		Credential: guest.Credential, CredentialExpiresAt: timestamppb.New(guest.CredentialExpires),
	}, nil
}

// openTo reports whether an actor may see and join a room. Only guests are kept out of any.
// A player's reservation does not count, since any player with the create grant could make one.
func openTo(actor string, spec *clusterpb.Spec, roster *clusterpb.Roster) bool {
	return spec.GetType().GetGuests() || !auth.IsGuest(actor) ||
		seated(roster, actor) || !presence.PlayerMade(spec) && slices.Contains(roster.GetReserved(), actor)
}

func (r *Router) mayEnter(who auth.Claims, room *presence.Room) bool {
	return !who.Guest || openTo(who.Subject, room.Record.GetSpec(), r.roster(room))
}

// hostDecides reports whether only a room's host knows if a guest has a seat or a reservation there.
func (r *Router) hostDecides(room *presence.Room) bool {
	return room.Record.GetSpec().GetType().GetHideRoster() && r.effectiveRecord(room).GetEnding() == nil
}

// findOpenRoom is findRoom for a room that the caller is to learn about.
func (r *Router) findOpenRoom(ctx context.Context, id string) (*presence.Room, error) {
	room, err := r.findRoom(ctx, id)
	if err == nil && !r.mayEnter(caller(ctx), room) {
		return nil, closedToGuests(room)
	}
	return room, err
}

// turnAway answers a guest's Hello for a room that is not open to it. One that resumes may have
// had a seat there, and learns that its session is over. A closed room does not record who had.
func (r *Router) turnAway(p *player, room *presence.Room, hello *roomdv1.Hello) error {
	if !hello.GetResume() {
		return closedToGuests(room)
	}
	ended := &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_EXPIRED}
	if ending := r.effectiveRecord(room).GetEnding(); ending != nil {
		ended = &roomdv1.Ended{Reason: roomdv1.LeaveReason_LEAVE_REASON_ROOM_CLOSED, Ending: &roomdv1.Ending{Reason: ending.GetReason()}}
	}
	p.send(&roomdv1.PlayResponse{Frame: &roomdv1.PlayResponse_Ended{Ended: ended}})
	return nil
}

func closedToGuests(room *presence.Room) error {
	return rooms.ClosedToGuests(room.Record.GetSpec().GetType())
}

func typeClosedToGuests(name string) error {
	return apierr.New(apierr.Forbidden, `rooms of type %q take no guests: declare "guests: true" in the type, or give the player a token from a backend`, name)
}
