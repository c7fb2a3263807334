package router

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/apierr"
	"github.com/roomd-dev/roomd/internal/auth"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/link"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/roomtype"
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

func (r *Router) fleet() drain.Fleet { return r.links.Fleet(r.cache.Hosts()) }

func (r *Router) servers() drain.Fleet { return link.Authorities(r.cache.Servers()) }

// holds reports whether a room is assigned to a host, or granted to a dedicated server.
func holds(host *drain.Host, record *clusterpb.RoomRecord) bool {
	holder := record.GetHost()
	if host.Record.GetBinding() != nil {
		holder = record.GetAuthority()
	}
	return sameRef(holder, host.Record.GetRef())
}

func sameRef(a, b *clusterpb.HostRef) bool {
	return a.GetName() == b.GetName() && a.GetIncarnation() == b.GetIncarnation()
}

func (s operatorService) ListHosts(context.Context, *roomdv1.ListHostsRequest) (*roomdv1.ListHostsResponse, error) {
	open, _ := s.cache.Rooms(func(room *presence.Room) bool { return !room.Closed() })
	roomsOf := map[string][]*clusterpb.RoomRecord{}
	for _, room := range open {
		for _, name := range slices.Compact([]string{room.Record.GetHost().GetName(), room.Record.GetAuthority().GetName()}) {
			roomsOf[name] = append(roomsOf[name], room.Record)
		}
	}
	hosts := append(s.fleet(), s.servers()...)
	slices.SortStableFunc(hosts, func(a, b *drain.Host) int { return strings.Compare(a.Name(), b.Name()) })
	resp := new(roomdv1.ListHostsResponse)
	for _, host := range hosts {
		record := host.Record
		var ids []string
		for _, room := range roomsOf[host.Name()] {
			if holds(host, room) {
				ids = append(ids, room.GetSpec().GetId())
			}
		}
		slices.Sort(ids)
		resp.Hosts = append(resp.Hosts, &roomdv1.Host{
			Name:        host.Name(),
			Incarnation: record.GetRef().GetIncarnation(),
			State:       host.State(),
			Rooms:       ids,
			Games:       record.GetGames(),
			Build:       record.GetBuild(),
			MaxRooms:    record.GetMaxRooms(),
			StartedAt:   record.GetStartedAt(),
			External:    record.GetBinding() != nil,
			Pid:         record.GetPid(),
		})
	}
	return resp, nil
}

var tokenScopes = map[roomdv1.Scope]auth.Scope{
	roomdv1.Scope_SCOPE_OPERATOR:  auth.Operator,
	roomdv1.Scope_SCOPE_BACKEND:   auth.Backend,
	roomdv1.Scope_SCOPE_PLAYER:    auth.Player,
	roomdv1.Scope_SCOPE_AUTHORITY: auth.Authority,
}

func (s operatorService) CreateToken(ctx context.Context, req *roomdv1.CreateTokenRequest) (*roomdv1.CreateTokenResponse, error) {
	scope, known := tokenScopes[req.GetScope()]
	ttl := auth.DefaultTTL
	if req.GetTtl() != nil {
		ttl = req.GetTtl().AsDuration()
	} else if scope == auth.Authority {
		ttl = auth.AuthorityTTL
	}
	switch {
	case !known:
		return nil, apierr.New(apierr.Invalid, "a token needs a scope: choose operator, backend, player or authority")
	case scope != auth.Player && caller(ctx).Scope != auth.Operator:
		return nil, apierr.New(apierr.Forbidden, "a backend may make only player tokens")
	case ttl < time.Second:
		return nil, apierr.New(apierr.Invalid, "the token's lifetime is %s: it must be at least 1s", ttl)
	}
	expires := time.Now().Add(ttl).Truncate(time.Second)
	token, err := s.cfg.Key.Sign(auth.Claims{
		Scope: scope, Subject: req.GetSubject(), Types: req.GetTypes(), Custom: []byte(req.GetClaimsJson()), Expires: expires,
	})
	if err != nil {
		return nil, err
	}
	return &roomdv1.CreateTokenResponse{Token: token, ExpiresAt: timestamppb.New(expires)}, nil
}
