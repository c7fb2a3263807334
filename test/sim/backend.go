package sim

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/task"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	callTimeout = 2 * time.Second
	retryPause  = 100 * time.Millisecond
)

// request makes one call through any router, as an operator. It returns the run that answered.
func request[Req, Resp proto.Message](w *world, method func(*node) func(context.Context, Req) (Resp, error), req Req) (resp Resp, source string, err error) {
	to := w.routers[w.random.IntN(len(w.routers))]
	near := w.open(w.backend, to, errReset, func(e *end) error {
		ctx, cancel := context.WithTimeout(e.owner.ctx, callTimeout)
		defer cancel()
		ctx, err := to.router.Admit(ctx, w.token, "")
		w.must(err)
		source = to.source()
		resp, err := method(to)(ctx, req)
		if err != nil {
			return err
		}
		return socket[Req, Resp]{e, ctx}.Send(resp)
	})
	ctx, cancel := context.WithCancel(w.backend.ctx)
	defer cancel()
	w.at(w.now+callTimeout, w.backend, cancel)
	resp, err = socket[Resp, Req]{near, ctx}.Recv()
	return resp, source, err
}

// retryRequest repeats a call of the room API until it is answered.
func retryRequest[Req, Resp proto.Message](w *world, method func(*node) func(context.Context, Req) (Resp, error), req Req) (Resp, string) {
	for ; ; task.Sleep(w.backend.ctx, retryPause) {
		resp, source, err := request(w, method, req)
		if err == nil {
			data, _ := proto.Marshal(resp)
			w.history.Replied(data)
			return resp, source
		}
		w.history.Replied([]byte(err.Error()))
	}
}

// startJob starts a backend task. The run cannot end until it has finished.
func (w *world) startJob(what string, run func()) {
	w.pendingJobs[what]++
	w.backend.spawn(func() {
		run()
		if w.pendingJobs[what]--; w.pendingJobs[what] == 0 {
			delete(w.pendingJobs, what)
		}
	})
}

func (w *world) declare(types ...*roomdv1.RoomType) {
	retryRequest(w, func(n *node) func(context.Context, *roomdv1.ApplyRoomTypesRequest) (*roomdv1.ApplyRoomTypesResponse, error) {
		return n.control.ApplyRoomTypes
	}, &roomdv1.ApplyRoomTypesRequest{Types: types})
}

func (w *world) openRoom(i int, declared *roomdv1.RoomType) {
	w.startJob("create a room", func() {
		w.declare(declared)
		resp, _ := retryRequest(w, func(n *node) func(context.Context, *roomdv1.CreateRoomRequest) (*roomdv1.CreateRoomResponse, error) {
			return n.rooms.CreateRoom
		}, &roomdv1.CreateRoomRequest{Type: declared.GetName(), RequestId: declared.GetName()})
		w.roomIDs[i] = resp.GetRoom().GetId()
		w.history.Created(w.roomIDs[i], declared)
		for seat := range 2 {
			w.addPlayer(w.roomIDs[i], fmt.Sprintf("player-%d-%d", i, seat))
		}
	})
}

func (w *world) pollRoom(id string) {
	resp, source := retryRequest(w, func(n *node) func(context.Context, *roomdv1.GetRoomRequest) (*roomdv1.GetRoomResponse, error) {
		return n.rooms.GetRoom
	}, &roomdv1.GetRoomRequest{Id: id})
	w.history.Reported(source, id, resp.GetRoom().GetPhase(), resp.GetRoom().GetEnding())
}

func (w *world) closeRoom(id string) {
	w.history.MayClose(id)
	w.startJob("close a room", func() {
		retryRequest(w, func(n *node) func(context.Context, *roomdv1.CloseRoomRequest) (*roomdv1.CloseRoomResponse, error) {
			return n.rooms.CloseRoom
		}, &roomdv1.CloseRoomRequest{Id: id, Detail: fmt.Sprint("asked at ", w.now)})
	})
}
