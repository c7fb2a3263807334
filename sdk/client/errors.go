package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/words"
)

// Error is a refusal or a failure. Match it with [errors.Is] against the Err
// variables, which compares codes.
type Error struct {
	// Code names the cause, such as "room_full".
	Code string
	// Message is for people.
	Message string
	// Retryable says whether the same call may succeed later.
	Retryable bool
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Why a cluster refuses a call.
var (
	ErrInternal        = &Error{Code: "internal", Message: "a fault inside roomd"}
	ErrInvalid         = &Error{Code: "invalid", Message: "the request is malformed or too large"}
	ErrBadToken        = &Error{Code: "bad_token", Message: "the token is not valid"}
	ErrTokenExpired    = &Error{Code: "token_expired", Message: "the token has expired"}
	ErrForbidden       = &Error{Code: "forbidden", Message: "the token does not allow this"}
	ErrUnknownType     = &Error{Code: "unknown_type", Message: "no such room type"}
	ErrNotFound        = &Error{Code: "not_found", Message: "not found"}
	ErrKeyTaken        = &Error{Code: "key_taken", Message: "an open room has that key"}
	ErrRoomFull        = &Error{Code: "room_full", Message: "the room is full"}
	ErrRoomLocked      = &Error{Code: "room_locked", Message: "the room is locked"}
	ErrRoomClosed      = &Error{Code: "room_closed", Message: "the room is closed"}
	ErrRefused         = &Error{Code: "refused", Message: "the game refused"}
	ErrNoHost          = &Error{Code: "no_host", Message: "no host can take the room", Retryable: true}
	ErrUnavailable     = &Error{Code: "unavailable", Message: "the cluster cannot be reached", Retryable: true}
	ErrTooSlow         = &Error{Code: "too_slow", Message: "the client read too slowly", Retryable: true}
	ErrLimit           = &Error{Code: "limit", Message: "a queue or rate limit was exceeded", Retryable: true}
	ErrProtocolVersion = &Error{Code: "protocol_version", Message: "the router uses another protocol version"}
	ErrWrongAddress    = &Error{Code: "wrong_address", Message: "no address is a router's gRPC port"}
)

// ErrCursorExpired means that events after a cursor are no longer kept.
var ErrCursorExpired = &Error{Code: "cursor_expired", Message: "events after the cursor are no longer kept"}

// Why a session is over, beside [ErrRoomClosed] and a refusal to resume it.
var (
	ErrLeft     = &Error{Code: "left", Message: "the session left the room"}
	ErrKicked   = &Error{Code: "kicked", Message: "kicked by the game"}
	ErrExpired  = &Error{Code: "expired", Message: "the seat expired before the session could return"}
	ErrReplaced = &Error{Code: "replaced", Message: "replaced by a newer session of the same actor"}
	ErrClosed   = &Error{Code: "closed", Message: "the session is closed"}
	ErrMoved    = &Error{Code: "moved", Message: "the player moved to another room"}
)

// ErrCancelled means that a ticket left its queue without a match.
var ErrCancelled = &Error{Code: "cancelled", Message: "the ticket was cancelled"}

// What can become of a command.
var (
	// ErrRejected means that the game rejected the command. The message is the game's reason.
	ErrRejected = &Error{Code: "rejected", Message: "the game rejected the command"}
	// ErrUnknown means that the session ended first. The command may or may not count.
	ErrUnknown = &Error{Code: "unknown", Message: "the command's outcome is unknown"}
	// ErrAnswerLost means that the command is durable and the room no longer has its result.
	ErrAnswerLost = &Error{Code: "answer_lost", Message: "the command's answer is lost"}
)

// refusal makes an error with the code of kind and its own message.
func refusal(kind *Error, format string, args ...any) *Error {
	return &Error{Code: kind.Code, Message: fmt.Sprintf(format, args...), Retryable: kind.Retryable}
}

// invalid turns the failure of a check made before sending into an ErrInvalid.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return refusal(ErrInvalid, "%v", err)
}

func fromStatus(err error) *Error {
	if typed, ok := errors.AsType[*Error](err); ok {
		return typed
	}
	detail := apierr.From(err).Detail
	code := words.Of(detail.GetCode())
	return &Error{Code: code, Message: detail.GetMessage(), Retryable: detail.GetRetryable()}
}

// gaveUp is the error of a call whose context ended. It matches both the
// context's error and the last real cause, if there was one.
func gaveUp(ctx context.Context, last *Error) error {
	if last == nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w (gave up: %w)", last, context.Cause(ctx))
}
