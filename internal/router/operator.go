package router

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type operatorService struct {
	roomdv1.UnimplementedOperatorServiceServer
	*Router
}

func (s operatorService) ApplyRoomTypes(ctx context.Context, req *roomdv1.ApplyRoomTypesRequest) (*roomdv1.ApplyRoomTypesResponse, error) {
	if n := len(req.GetTypes()); n < 1 || n > roomtype.MaxPerApply {
		return nil, apierr.New(apierr.Invalid, "there are %d room types to apply: give 1 to %d", n, roomtype.MaxPerApply)
	}
	seen := map[string]bool{}
	for _, t := range req.GetTypes() {
		if err := roomtype.Check(t); err != nil {
			return nil, apierr.New(apierr.Invalid, "room type %q: %v", t.GetName(), err)
		}
		if seen[t.GetName()] {
			return nil, apierr.New(apierr.Invalid, "room type %q is declared twice", t.GetName())
		}
		seen[t.GetName()] = true
		roomtype.Fill(t)
	}
	revision, err := s.store.ApplyTypes(ctx, req.GetTypes())
	if err == nil {
		err = s.cache.Reach(ctx, revision)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	return &roomdv1.ApplyRoomTypesResponse{}, nil
}

func (s operatorService) ListRoomTypes(context.Context, *roomdv1.ListRoomTypesRequest) (*roomdv1.ListRoomTypesResponse, error) {
	return &roomdv1.ListRoomTypesResponse{Types: s.cache.Types()}, nil
}

var tokenScopes = map[roomdv1.Scope]auth.Scope{
	roomdv1.Scope_SCOPE_OPERATOR:  auth.Operator,
	roomdv1.Scope_SCOPE_BACKEND:   auth.Backend,
	roomdv1.Scope_SCOPE_PLAYER:    auth.Player,
	roomdv1.Scope_SCOPE_AUTHORITY: auth.Authority,
	roomdv1.Scope_SCOPE_DEPLOY:    auth.Deploy,
}

func (s operatorService) CreateToken(ctx context.Context, req *roomdv1.CreateTokenRequest) (*roomdv1.CreateTokenResponse, error) {
	scope, known := tokenScopes[req.GetScope()]
	ttl := auth.DefaultTTL(scope)
	if req.GetTtl() != nil {
		ttl = req.GetTtl().AsDuration()
	}
	switch {
	case !known:
		return nil, apierr.New(apierr.Invalid, "a token needs a scope: choose operator, backend, player, authority or deploy")
	case scope != auth.Player && caller(ctx).Scope != auth.Operator:
		return nil, apierr.New(apierr.Forbidden, "a backend may make only player tokens")
	case req.GetCreate() && (scope != auth.Player || len(req.GetTypes()) == 0):
		return nil, apierr.New(apierr.Invalid, "the create grant is for a player's token that names room types")
	case ttl < time.Second:
		return nil, apierr.New(apierr.Invalid, "the token's lifetime is %s: it must be at least 1s", ttl)
	}
	expires := time.Now().Add(ttl).Truncate(time.Second)
	token, err := s.cfg.Key.Sign(auth.Claims{
		Scope: scope, Subject: req.GetSubject(), Types: req.GetTypes(), Create: req.GetCreate(),
		Custom: []byte(req.GetClaimsJson()), Expires: expires,
	})
	if err != nil {
		return nil, err
	}
	return &roomdv1.CreateTokenResponse{Token: token, ExpiresAt: timestamppb.New(expires)}, nil
}
