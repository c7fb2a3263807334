// Package request holds the rules for what a room may ask, so that a game's SDK
// and its host judge a request alike.
package request

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/words"
	"github.com/roomd-dev/roomd/internal/codec/value"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// The kinds, under shorter names.
const (
	Create  = roomdv1.RequestKind_REQUEST_KIND_CREATE
	Reserve = roomdv1.RequestKind_REQUEST_KIND_RESERVE
	Move    = roomdv1.RequestKind_REQUEST_KIND_MOVE
	Command = roomdv1.RequestKind_REQUEST_KIND_COMMAND
	Call    = roomdv1.RequestKind_REQUEST_KIND_CALL
	Watch   = roomdv1.RequestKind_REQUEST_KIND_WATCH
)

// ID names a room's request. It differs from the id of every event.
func ID(room string, counter uint64) string { return fmt.Sprintf("%s/r%d", room, counter) }

// Reserves reports whether a request holds seats.
func Reserves(r *roomdv1.Request) bool { return r.GetKind() == Reserve || r.GetKind() == Move }

// Timeout is how long a request may take.
func Timeout(r *roomdv1.Request) time.Duration {
	if r.GetKind() == Watch {
		return orElse(r.GetTimeoutMs(), limits.MaxRequestTimeout)
	}
	return orElse(r.GetTimeoutMs(), limits.RequestTimeout)
}

// ProfileTimeout is Timeout for the call that a join is held for.
func ProfileTimeout(r *roomdv1.Request) time.Duration {
	return orElse(r.GetTimeoutMs(), limits.ProfileTimeout)
}

// Hold is how long a request's seats are reserved.
func Hold(r *roomdv1.Request) time.Duration { return orElse(r.GetHoldMs(), limits.Hold) }

func orElse(ms uint32, fallback time.Duration) time.Duration {
	return cmp.Or(time.Duration(ms)*time.Millisecond, fallback)
}

// Actors lists whom places are for.
func Actors(places []*roomdv1.Place) []string {
	actors := make([]string, len(places))
	for i, place := range places {
		actors[i] = place.GetActor()
	}
	return actors
}

// Size is what a request counts toward the limits in bytes.
func Size(r *roomdv1.Request) int {
	to := r.GetTo()
	size := limits.RequestOverhead + len(r.GetName()) + len(r.GetContext()) + len(r.GetBackend()) + len(r.GetBody()) + PlacesSize(r.GetPlaces()) +
		len(to.GetRoomId()) + len(to.GetKey()) + len(to.GetType()) + len(to.GetParams())
	for name, value := range to.GetProperties() {
		size += len(name) + len(value)
	}
	return size
}

// PlacesSize is the part of Size that places make.
func PlacesSize(places []*roomdv1.Place) (size int) {
	const framing = 8
	for _, place := range places {
		size += framing + len(place.GetActor()) + len(place.GetPayload())
	}
	return size
}

// Check refuses a request that is malformed or over a limit.
func Check(r *roomdv1.Request) error {
	kind := r.GetKind()
	if kind < Create || kind > Watch {
		return fmt.Errorf("request %.80q is of the unknown kind %d", r.GetName(), kind)
	}
	err := cmp.Or(
		limits.CheckText("its name", r.GetName()),
		value.CheckFromGame("its context", r.GetContext(), limits.RequestContext),
		value.CheckFromGame("its body", r.GetBody(), limits.GameBody),
		value.CheckFinite(r.GetBody()),
		checkTime("its time-out", Timeout(r), limits.MaxRequestTimeout),
		checkTime("its hold", Hold(r), limits.MaxHold),
		checkDestination(r),
		checkPlaces(r),
	)
	if err != nil {
		return fmt.Errorf("%s %.80q: %w", words.Of(kind), r.GetName(), err)
	}
	return nil
}

// CheckProfile is Check for the call that a join is held for.
func CheckProfile(r *roomdv1.Request) error {
	if r.GetKind() != Call {
		return errors.New("a join can be held only for a call")
	}
	return cmp.Or(Check(r), checkTime("the time-out of a held join", ProfileTimeout(r), limits.MaxProfileTimeout))
}

func checkTime(what string, d, most time.Duration) error {
	if d > most {
		return fmt.Errorf("%s is %s: the limit is %s", what, words.Duration(d), words.Duration(most))
	}
	return nil
}

func checkDestination(r *roomdv1.Request) error {
	to := r.GetTo()
	describesNew := len(to.GetParams())+len(to.GetProperties()) > 0 || to.GetListed() || to.GetReservedOnly()
	switch {
	case r.GetKind() == Call && to != nil:
		return errors.New("a call goes to a backend, and names no room")
	case r.GetKind() == Call:
		return limits.CheckText("the backend's name", r.GetBackend())
	case r.GetKind() == Create && to.GetType() == "":
		return errors.New("it names no room type")
	case to.GetRoomId()+to.GetKey()+to.GetType() == "":
		return errors.New("it names no room: give an id, a key or a type")
	case to.GetRoomId() != "" && to.GetKey()+to.GetType() != "":
		return errors.New("it names a room by its id, and so takes no key or type")
	case invite.CheckKey(to.GetKey()) != nil:
		return invite.CheckKey(to.GetKey())
	case describesNew && to.GetType() == "":
		return errors.New("it describes a room to create, and names no type")
	}
	for what, text := range [...]string{to.GetRoomId(), to.GetKey(), to.GetType()} {
		if err := limits.CheckText([...]string{"the room's id", "the key", "the room type"}[what], text); text != "" && err != nil {
			return err
		}
	}
	return cmp.Or(value.CheckFromGame("the parameters' value", to.GetParams(), limits.Params), value.CheckFinite(to.GetParams()), limits.CheckProperties(to.GetProperties()))
}

func checkPlaces(r *roomdv1.Request) error {
	n, needed := len(r.GetPlaces()), Reserves(r) || r.GetKind() == Watch
	switch {
	case needed && (n == 0 || n > limits.Places):
		return fmt.Errorf("it names %d actors: give 1 to %d", n, limits.Places)
	case !needed && n > 0:
		return errors.New("it takes no actors")
	}
	named := make(map[string]bool, n)
	for _, place := range r.GetPlaces() {
		if err := cmp.Or(limits.CheckText("an actor", place.GetActor()), value.CheckFromGame("a payload", place.GetPayload(), limits.Params)); err != nil {
			return err
		}
		if named[place.GetActor()] {
			return fmt.Errorf("it names %q twice", place.GetActor())
		}
		named[place.GetActor()] = true
	}
	return nil
}
