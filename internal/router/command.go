package router

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/limits"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// SendCommand goes through the switchboard like a player, so that it is put to
// each host that the room has until one answers.
func (s roomService) SendCommand(ctx context.Context, req *roomdv1.SendCommandRequest) (*roomdv1.SendCommandResponse, error) {
	if err := errors.Join(
		limits.CheckText("the request id", req.GetRequestId()),
		limits.CheckText("the command's name", req.GetName()),
		rooms.CheckValue("the command's body", req.GetBody(), limits.Body),
	); err != nil {
		return nil, invalid(err)
	}
	room, err := s.findRoom(ctx, req.GetId())
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer context.AfterFunc(s.stopping, func() { end(errStopping) })()
	p := &player{outlet: newOutlet(limits.ClientBacklog, end), command: req}
	if err := s.players.seat(ctx, p, room.ID(), nil); err != nil {
		return nil, err
	}
	resp := new(roomdv1.SendCommandResponse)
	return resp, proto.Unmarshal(p.queue.Take(nil, 1)[0].payload, resp)
}
