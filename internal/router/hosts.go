package router

import (
	"context"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cluster/link"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/presence"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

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
	resp := &roomdv1.ListHostsResponse{StoreProblems: s.storeProblems()}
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
			Node:        record.GetNode(),
			NodeProblem: record.GetNodeProblem(),
			Pid:         record.GetPid(),
		})
	}
	return resp, nil
}

func (r *Router) findHost(ctx context.Context, name string) (drain.Fleet, *drain.Host, error) {
	if err := limits.CheckText("the host's name", name); err != nil {
		return nil, nil, invalid(err)
	}
	if err := r.cache.CatchUpOn(ctx, name); err != nil {
		return nil, nil, unavailable(err)
	}
	for _, fleet := range []drain.Fleet{r.fleet(), r.servers()} {
		if host := fleet.Host(name); host != nil {
			return fleet, host, nil
		}
	}
	return nil, nil, apierr.New(apierr.NotFound, "there is no host %q", name)
}
