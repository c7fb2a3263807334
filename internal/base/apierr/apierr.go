// Package apierr makes the errors that the API returns. It is the one place
// that maps a cause to a gRPC code and says whether to retry.
package apierr

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Code is the cause of a refusal.
type Code = roomdv1.ErrorCode

// The causes, under shorter names.
const (
	Internal        = roomdv1.ErrorCode_ERROR_CODE_INTERNAL
	Invalid         = roomdv1.ErrorCode_ERROR_CODE_INVALID
	BadToken        = roomdv1.ErrorCode_ERROR_CODE_BAD_TOKEN
	TokenExpired    = roomdv1.ErrorCode_ERROR_CODE_TOKEN_EXPIRED
	Forbidden       = roomdv1.ErrorCode_ERROR_CODE_FORBIDDEN
	UnknownType     = roomdv1.ErrorCode_ERROR_CODE_UNKNOWN_TYPE
	NotFound        = roomdv1.ErrorCode_ERROR_CODE_NOT_FOUND
	KeyTaken        = roomdv1.ErrorCode_ERROR_CODE_KEY_TAKEN
	RoomFull        = roomdv1.ErrorCode_ERROR_CODE_ROOM_FULL
	RoomLocked      = roomdv1.ErrorCode_ERROR_CODE_ROOM_LOCKED
	RoomClosed      = roomdv1.ErrorCode_ERROR_CODE_ROOM_CLOSED
	Refused         = roomdv1.ErrorCode_ERROR_CODE_REFUSED
	NoHost          = roomdv1.ErrorCode_ERROR_CODE_NO_HOST
	Unavailable     = roomdv1.ErrorCode_ERROR_CODE_UNAVAILABLE
	TooSlow         = roomdv1.ErrorCode_ERROR_CODE_TOO_SLOW
	Limit           = roomdv1.ErrorCode_ERROR_CODE_LIMIT
	ProtocolVersion = roomdv1.ErrorCode_ERROR_CODE_PROTOCOL_VERSION
	CursorExpired   = roomdv1.ErrorCode_ERROR_CODE_CURSOR_EXPIRED
	WrongAddress    = roomdv1.ErrorCode_ERROR_CODE_WRONG_ADDRESS
	TimedOut        = roomdv1.ErrorCode_ERROR_CODE_TIMED_OUT
)

var causes = map[Code]struct {
	grpc      codes.Code
	retryable bool
}{
	Internal:        {codes.Internal, false},
	Invalid:         {codes.InvalidArgument, false},
	BadToken:        {codes.Unauthenticated, false},
	TokenExpired:    {codes.Unauthenticated, false},
	Forbidden:       {codes.PermissionDenied, false},
	UnknownType:     {codes.NotFound, false},
	NotFound:        {codes.NotFound, false},
	KeyTaken:        {codes.AlreadyExists, false},
	RoomFull:        {codes.FailedPrecondition, false},
	RoomLocked:      {codes.FailedPrecondition, false},
	RoomClosed:      {codes.FailedPrecondition, false},
	Refused:         {codes.FailedPrecondition, false},
	NoHost:          {codes.Unavailable, true},
	Unavailable:     {codes.Unavailable, true},
	TooSlow:         {codes.ResourceExhausted, true},
	Limit:           {codes.ResourceExhausted, true},
	CursorExpired:   {codes.OutOfRange, false},
	ProtocolVersion: {codes.FailedPrecondition, false},
	WrongAddress:    {codes.FailedPrecondition, false},
	TimedOut:        {codes.DeadlineExceeded, false},
}

// ErrGone ends a stream whose client has closed or lost its connection.
var ErrGone = New(Unavailable, "the connection is closed")

// Error is a refusal. A gRPC handler can return it as it is.
type Error struct{ Detail *roomdv1.Error }

// New makes a refusal.
func New(code Code, format string, args ...any) *Error {
	return &Error{&roomdv1.Error{
		Code:      code,
		Message:   strings.ToValidUTF8(fmt.Sprintf(format, args...), "?"),
		Retryable: causes[code].retryable,
	}}
}

func (e *Error) Error() string { return e.Detail.GetMessage() }

// GRPCStatus is the status that gRPC sends for the refusal.
func (e *Error) GRPCStatus() *status.Status {
	// A router passes on its hosts' refusals, and a host may be of a later release.
	plain := status.New(cmp.Or(causes[e.Detail.GetCode()].grpc, codes.Unknown), e.Detail.GetMessage())
	if detailed, err := plain.WithDetails(e.Detail); err == nil {
		return detailed
	}
	return plain
}

// From finds the refusal in an error, whether made here or received over
// gRPC. A status without a detail is the transport's own, and is sorted by its code.
func From(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if detail, ok := detail.(*roomdv1.Error); ok {
			return &Error{detail}
		}
	}
	switch s.Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return New(Unavailable, "%s", s.Message())
	case codes.ResourceExhausted, codes.InvalidArgument:
		return New(Invalid, "%s", s.Message())
	default:
		return New(Internal, "%s", s.Message())
	}
}

// Is reports whether err is a refusal with the given cause.
func Is(err error, code Code) bool {
	return err != nil && From(err).Detail.GetCode() == code
}
