package router

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// codeDraws is enough: with a million codes in use, one draw in 25,600 collides.
const codeDraws = 4

// redrawing calls create, which draws a code, until that is one which no open room has.
func redrawing(create func() (id string, _ error)) (string, error) {
	for range codeDraws {
		if id, err := create(); !apierr.Is(err, apierr.KeyTaken) {
			return id, err
		}
	}
	return "", apierr.New(apierr.Unavailable, "no free invite code was found in %d draws", codeDraws)
}

// seatInNewRoom serves a filter that asks for a code.
func (r *Router) seatInNewRoom(ctx context.Context, p *player, hello *roomdv1.Hello) error {
	req := creationFor(hello.GetFilter(), p.actor)
	// A Hello that is repeated after a lost connection gets the room that it made.
	req.Code, req.RequestId = true, fmt.Sprintf("%s/%x", req.GetType(), sha256.Sum256([]byte(hello.GetSession())))
	if err := r.mayTakeSeat(p.actor, r.cache.Requested(creator(caller(ctx)), req.GetRequestId())); err != nil {
		return err
	}
	room, err := r.createAndStart(ctx, req)
	if err != nil {
		return err
	}
	return r.seat(ctx, p, room.ID(), hello)
}

func (r *Router) seatByCode(ctx context.Context, p *player, hello *roomdv1.Hello, typed string) error {
	code, ok := invite.Parse(typed)
	if !ok { // no room could have it, so it is no guess
		r.metrics.wrongCodes.WithLabelValues("malformed").Inc()
		return apierr.New(apierr.NotFound, "no open room has that invite code: a code is %d of the characters %s", invite.Length, invite.Alphabet)
	}
	room := r.cache.Keyed(invite.Key(code))
	if room == nil || !r.expects(room, p.actor) {
		var err error
		if room, err = r.guess(ctx, code); err != nil {
			return err
		}
	}
	return r.seat(ctx, p, room.ID(), hello)
}

// expects reports whether an actor has a seat in a room, or will have one from a backend, and so has nothing to guess.
func (r *Router) expects(room *presence.Room, actor string) bool {
	roster := r.roster(room)
	return seated(roster, actor) || !presence.PlayerMade(room.Record.GetSpec()) && slices.Contains(roster.GetReserved(), actor)
}

// guess counts a code as wrong before it looks, so that guesses made at once
// cannot pass the limits, and past them the answer does not depend on the code.
func (r *Router) guess(ctx context.Context, code string) (*presence.Room, error) {
	who := caller(ctx)
	refundActor, err := r.quotas.guess(who.Subject, time.Now())
	if err != nil {
		return nil, r.tooManyGuesses(err)
	}
	refundAddress, err := r.perAddress.guess(ctx)
	if err != nil {
		refundActor()
		return nil, r.tooManyGuesses(err)
	}
	room, err := r.cache.FindKey(ctx, invite.Key(code))
	if err != nil { // this counts too, since the cache would have had a right code
		return nil, apierr.New(apierr.Unavailable, "cannot look for the invite code, since etcd does not answer")
	}
	if room == nil || !r.mayEnter(who, room) {
		r.metrics.wrongCodes.WithLabelValues("unknown").Inc()
		return nil, apierr.New(apierr.NotFound, "no open room has that invite code")
	}
	refundActor()
	refundAddress()
	return room, nil
}

// tooManyGuesses keeps an SDK from retrying, which would spend each guess as it came back.
func (r *Router) tooManyGuesses(err error) error {
	r.metrics.wrongCodes.WithLabelValues("limited").Inc()
	refusal := apierr.From(err)
	refusal.Detail.Retryable = false
	return refusal
}

// partyType is the stock party's room type, which any player may create.
const partyType = "roomd.party"

// keepPartyPrivate keeps strangers from being put in a party.
func keepPartyPrivate(spec *clusterpb.Spec) error {
	if spec.GetType().GetName() == partyType && spec.GetListed() {
		return apierr.New(apierr.Invalid, "a party is never listed, or found by join-or-create: create it with an invite code")
	}
	return nil
}
