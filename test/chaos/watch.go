package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/logstream"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const pollInterval = 500 * time.Millisecond

// watch records what is stored, what each router reports about the rooms, and what the hosts are called.
func (r *run) watch(workers *sync.WaitGroup) {
	for stream := range logstream.UpTo(mostStreams) {
		workers.Go(func() { r.followLogs(stream) })
	}
	workers.Go(r.followHosts)
	for i, n := range r.all(routerNode) {
		workers.Go(func() { r.followRooms(n, r.routers[i]) })
	}
}

func (r *run) followHosts() {
	for _, n := range r.all(hostNode, serverNode) {
		r.history.Node(n.name)
		for _, d := range n.proxies {
			r.history.Node(d.addr, d.target)
		}
	}
	for known := map[string]bool{"": true}; pause(r.life, pollInterval); {
		_ = r.callOperator(r.life, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
			listed, err := operator.ListHosts(ctx, &roomdv1.ListHostsRequest{})
			for _, host := range listed.GetHosts() {
				if incarnation := host.GetIncarnation(); !known[incarnation] {
					known[incarnation] = true
					r.history.Node(incarnation)
				}
			}
			return err
		})
	}
}

func (r *run) followRooms(router *node, conn *grpc.ClientConn) {
	life := auth.WithToken(r.life, r.token(auth.Backend, "chaos"))
	last := map[string]*roomdv1.Room{}
	for page := ""; page != "" || pause(life, pollInterval); {
		run := router.pid()
		ctx, cancel := context.WithTimeout(life, callTimeout)
		listed, err := roomdv1.NewRoomServiceClient(conn).ListRooms(ctx, &roomdv1.ListRoomsRequest{IncludeClosed: true, PageSize: 1000, PageToken: page})
		cancel()
		if page = listed.GetNextPageToken(); err != nil {
			r.history.Replied([]byte(err.Error()))
		}
		if run == 0 || router.pid() != run {
			continue // either run may have answered
		}
		for _, room := range listed.GetRooms() {
			changed := !proto.Equal(room, last[room.GetId()])
			if changed {
				last[room.GetId()] = room
				data, _ := proto.Marshal(room) // it was just decoded
				r.history.Replied(data)
				r.log.Info("reported", "by", router.name, "room", room.GetId(), "phase", room.GetPhase(), "epoch", room.GetEpoch(),
					"detail", room.GetDetail(), "ending", room.GetEnding().GetReason())
			}
			if changed || room.GetPhase() != roomdv1.Phase_PHASE_CLOSED {
				r.history.Reported(fmt.Sprintf("process %d of %s", run, router.name), room.GetId(), room.GetPhase(), room.GetEnding())
			}
		}
	}
}
