package router

import (
	"github.com/roomd-dev/roomd/internal/base/apierr"
)

var errStopping = apierr.New(apierr.Unavailable, "the router is shutting down: use another")

func invalid(err error) error { return apierr.New(apierr.Invalid, "%v", err) }

func unavailable(err error) error { return apierr.New(apierr.Unavailable, "%v", err) }

func noRoom(id string) *apierr.Error { return apierr.New(apierr.NotFound, "there is no room %q", id) }

// tooManyRooms is not for an SDK to retry: waiting does not help.
func tooManyRooms(format string, args ...any) error {
	err := apierr.New(apierr.Limit, format, args...)
	err.Detail.Retryable = false
	return err
}
