package client

import (
	"cmp"
	"context"
	"crypto/rand"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// SendOptions describe a backend's command.
type SendOptions struct {
	_ [0]func() // not comparable, so that it can gain a list or a map

	// RequestID makes a repeated SendCommand return the first outcome, as long as
	// it is among the room's last 256. If it is empty, SendCommand makes one,
	// which covers its own retries.
	RequestID string
}

// SendCommand gives a room's game a command without taking a seat, and returns
// the answer once it is durable. It needs a backend or operator token.
//
// It fails with [ErrRejected] if the game rejects the command, and with
// [ErrAnswerLost] if the command was handled and the room no longer knows how.
// If ctx ends first the command may still count: repeat it under the same RequestID.
func (c *Client) SendCommand(ctx context.Context, roomID, name string, body any, opts SendOptions) (Value, error) {
	encoded, err := encode("the command's body", body, limits.Body)
	if err != nil {
		return nil, err
	}
	req := &roomdv1.SendCommandRequest{Id: roomID, RequestId: cmp.Or(opts.RequestID, rand.Text()), Name: name, Body: encoded}
	if err := cmp.Or(
		limits.CheckText("the room's id", roomID),
		limits.CheckText("the command's name", name),
		limits.CheckText("the request id", req.GetRequestId()),
	); err != nil {
		return nil, invalid(err)
	}
	resp, err := unary(ctx, c, roomdv1.NewRoomServiceClient, roomdv1.RoomServiceClient.SendCommand, req)
	switch {
	case err != nil:
		return nil, err
	case resp.GetAnswerLost():
		return nil, refusal(ErrAnswerLost, "request %q was handled, but the room no longer has its outcome", req.GetRequestId())
	case resp.GetRejection() != "":
		return nil, refusal(ErrRejected, "%s", resp.GetRejection())
	}
	return resp.GetAnswer(), nil
}
