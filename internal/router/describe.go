package router

import (
	"regexp"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/base/invite"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// describe gives as much of a room as the caller may know.
func (r *Router) describe(who auth.Claims, room *presence.Room) *roomdv1.Room {
	return description(who, r.effectiveRecord(room), r.roster(room))
}

func description(who auth.Claims, record *clusterpb.RoomRecord, roster *clusterpb.Roster) *roomdv1.Room {
	spec := record.GetSpec()
	createdBy, _, _ := strings.Cut(spec.GetCreator(), "/")
	described := &roomdv1.Room{
		Id:         spec.GetId(),
		Type:       spec.GetType().GetName(),
		Phase:      record.GetPhase(),
		Epoch:      record.GetEpoch(),
		Key:        presence.KeyOf(spec),
		Listed:     presence.Listed(spec),
		Locked:     roster.GetLocked(),
		Properties: roster.GetProperties(),
		Capacity:   spec.GetType().GetCapacity(),
		Seats:      roster.GetSeats(),
		Reserved:   reservedIn(roster),
		CreatedAt:  spec.GetCreatedAt(),
		CreatedBy:  createdBy,
		Detail:     detailFor(who, record),
		Ending:     record.GetEnding(),
		GameFailed: gameFailed(record),
	}
	if code, ok := invite.Of(described.Key); ok {
		described.Key, described.Code = "", code
	}
	described.Players = rooms.Counts(roster).GetPlayers() + roster.GetCounts().GetReserved() + uint32(len(described.Reserved))
	if who.Scope != auth.Player {
		described.Build = record.GetLastBuild()
		return described
	}
	described.Ending, described.Properties = playerEnding(record.GetEnding()), rooms.PlayerProperties(described.Properties)
	if !seated(roster, who.Subject) {
		hideActors(described, who.Subject)
		if creator(who) != spec.GetCreator() {
			described.Key, described.Code = "", ""
		}
	}
	return described
}

// reservedIn lists each actor once for whom the room's creator, or any other room, holds a seat.
func reservedIn(roster *clusterpb.Roster) []string {
	if len(roster.GetHeld()) == 0 {
		return roster.GetReserved()
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(roster.GetReserved(), roster.GetHeld()))))
}

// hideActors leaves every seat and reservation, so that a lobby can count them.
func hideActors(room *roomdv1.Room, except string) {
	seats, reserved := make([]*roomdv1.Seat, len(room.Seats)), make([]string, len(room.Reserved))
	for i, seat := range room.Seats {
		seats[i] = &roomdv1.Seat{Spectator: seat.GetSpectator(), InGrace: seat.GetInGrace()}
	}
	if slices.Contains(room.Reserved, except) {
		reserved[0] = except
	}
	room.Seats, room.Reserved = seats, reserved
	if room.GetEnding().GetReason() == roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED {
		room.Ending.Detail = "a player did not return"
	}
}

func detailFor(who auth.Claims, record *clusterpb.RoomRecord) string {
	if who.Scope == auth.Player {
		return playerDetail(record)
	}
	return record.GetDetail()
}

// publicDetail matches the details that quote nothing from a game or an authority.
// It lists what may pass, since a stored detail does not record where its text came from.
var publicDetail = regexp.MustCompile(`^(` + strings.Join([]string{
	``,
	`its host was lost`,
	`its host was drained, and it did not finish in time`,
	`its authority did not return in time`,
	`waiting for its (host|authority|master client) to return`,
	`waiting for a player who can run it`,
	`no host is ready for rooms`,
	`no host runs the game "[\w.-]+"`,
	`no (host|authority|master client) that runs the game "[\w.-]+" is ready for rooms`,
	`no authority for the type "[\w.-]+" is attached that runs the game "[\w.-]+"`,
	`every able (host|authority|master client) is full`,
}, "|") + `)$`)

// playerDetail explains why a room is not running. A failure's cause may hold hidden state, and is left out.
func playerDetail(record *clusterpb.RoomRecord) string {
	if publicDetail.MatchString(record.GetDetail()) {
		return record.GetDetail()
	}
	return "the room has stopped, and waits to be resumed"
}

// playerEnding returns a copy of an ending, or nil, with a detail that is meant for players.
func playerEnding(ending *roomdv1.Ending) *roomdv1.Ending {
	if ending == nil {
		return nil
	}
	shown := &roomdv1.Ending{Reason: ending.GetReason(), Result: ending.GetResult()}
	switch ending.GetReason() {
	case roomdv1.CloseReason_CLOSE_REASON_FINISHED, roomdv1.CloseReason_CLOSE_REASON_REQUESTED,
		roomdv1.CloseReason_CLOSE_REASON_REFUSED, roomdv1.CloseReason_CLOSE_REASON_GRACE_EXPIRED:
		shown.Detail = ending.GetDetail()
	case roomdv1.CloseReason_CLOSE_REASON_GAME_FAILED:
		shown.Detail = "the game failed"
	case roomdv1.CloseReason_CLOSE_REASON_UNREADABLE:
		shown.Detail = "its state cannot be read"
	default:
		if publicDetail.MatchString(ending.GetDetail()) {
			shown.Detail = ending.GetDetail()
		}
	}
	return shown
}
