package roomtest

import (
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
)

// refusal is the error that a real client makes of a room's refusal.
func refusal(e *roomdv1.Error) error {
	return &client.Error{Code: words.Of(e.GetCode()), Message: e.GetMessage(), Retryable: e.GetRetryable()}
}

// rejection is the error of a command, or nil if the game gave no reason to reject it.
func rejection(reason string) error {
	if reason == "" {
		return nil
	}
	return &client.Error{Code: client.ErrRejected.Code, Message: reason}
}

func (r *Room) errClosed() error {
	return refusal(rooms.Closed(r.stored.GetSpec().GetId(), r.stored.GetEnding()).Detail)
}
