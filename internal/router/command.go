package router

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/codec/value"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// SendCommand goes through the playerTable like a player, so that it is sent to
// each host that the room has until one answers.
func (s roomService) SendCommand(ctx context.Context, req *roomdv1.SendCommandRequest) (*roomdv1.SendCommandResponse, error) {
	if err := errors.Join(
		limits.CheckText("the request id", req.GetRequestId()),
		limits.CheckText("the command's name", req.GetName()),
		value.CheckFromClient("the command's body", req.GetBody(), limits.Body),
	); err != nil {
		return nil, invalid(err)
	}
	payload, err := s.visit(ctx, &player{command: req}, req.GetId())
	if apierr.Is(err, apierr.RoomClosed) {
		return s.answerFromTombstone(ctx, req, err)
	} else if err != nil {
		return nil, err
	}
	resp := new(roomdv1.SendCommandResponse)
	return resp, proto.Unmarshal(payload, resp)
}

// visit returns a room's one answer to a caller that takes no seat.
func (r *Router) visit(ctx context.Context, p *player, id string) ([]byte, error) {
	if _, err := r.findRoom(ctx, id); err != nil {
		return nil, err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	defer task.When(ctx, r.stopping, func() { end(errStopping) })()
	p.sender = newSender(limits.ClientBacklog, end)
	if err := r.players.seat(ctx, p, id, nil); err != nil {
		return nil, err
	}
	return p.queue.Take(nil, 1)[0].payload, nil
}

// answerFromTombstone finds the outcome of a command that was applied before
// the room closed, or that closed it. For any other, it returns the closed error.
func (r *Router) answerFromTombstone(ctx context.Context, req *roomdv1.SendCommandRequest, closed error) (*roomdv1.SendCommandResponse, error) {
	head, err := r.logs.ReadClosed(ctx, req.GetId())
	switch {
	case errors.Is(err, snapshot.ErrUnreadable):
		return nil, closed
	case err != nil:
		return nil, unavailable(err)
	}
	if resp, _ := rooms.Answered(head.Entry, req.GetRequestId()); resp != nil {
		return resp, nil
	}
	return nil, closed
}
