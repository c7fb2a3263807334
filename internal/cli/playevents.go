package cli

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/roomd-dev/roomd/sdk/client"
)

// eventLine is a JSON object that keeps its order, with "event" first.
type eventLine struct {
	event string
	pairs []any // each field's name, then its value
}

func newLine(event string, pairs ...any) eventLine { return eventLine{event, pairs} }

// with adds a field, if present is true.
func (l eventLine) with(present bool, name string, value any) eventLine {
	if present {
		l.pairs = append(l.pairs, name, value)
	}
	return l
}

func (l eventLine) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	fmt.Fprintf(&out, `{"event":%q`, l.event)
	for i := 0; i < len(l.pairs); i += 2 {
		fmt.Fprintf(&out, ",%q:", l.pairs[i])
		if err := encoder.Encode(l.pairs[i+1]); err != nil {
			return nil, err
		}
	}
	return append(out.Bytes(), '}'), nil
}

// eventLines is what `roomd play` prints for an event.
func eventLines(event client.Event) []eventLine {
	var line eventLine
	switch e := event.(type) {
	case client.Joined:
		line = newLine("joined", "room", e.RoomID, "actor", e.Actor, "epoch", e.Epoch,
			"seats", seatsOfLine(e.Seats), "properties", neverNull(e.Properties))
	case client.Updated:
		line = stateLine(e.View)
	case client.Result:
		line = newLine("result", "seq", e.Seq).with(len(e.Answer) > 0, "answer", e.Answer).
			with(e.Rejection != "", "rejection", e.Rejection).with(e.Revised, "revised", true)
	case client.Durable:
		line = newLine("durable", "seq", e.Seq)
	case client.Message:
		line = newLine("message", "name", e.Name, "body", e.Body)
	case client.InputRefused:
		line = newLine("input_refused", "name", e.Name, "cause", e.Cause)
	case client.SeatJoined:
		line = newLine("seat_joined", "actor", e.Seat.Actor, "spectator", e.Seat.Spectator)
	case client.SeatLeft:
		line = newLine("seat_left", "actor", e.Actor).with(e.Reason != "", "reason", e.Reason)
	case client.GraceStarted:
		line = newLine("grace_started", "actor", e.Actor, "deadline", plainTime(e.Deadline)).with(e.Authority, "authority", true)
	case client.GraceEnded:
		outcome := "expired"
		if e.Returned {
			outcome = "returned"
		}
		line = newLine("grace_ended", "actor", e.Actor, "outcome", outcome).with(e.Authority, "authority", true)
	case client.Notice:
		line = newLine("notice", "action", e.Action, "reason", e.Reason, "deadline", plainTime(e.Deadline))
	case client.Recovering:
		line = newLine("recovering", "detail", e.Detail)
	case client.Resumed:
		line = newLine("resumed", "cause", e.Cause, "epoch", e.Epoch)
	case client.ProtectionChanged:
		line = newLine("protection_changed", "protection", e.Protection)
	case client.PropertiesChanged:
		line = newLine("properties_changed", "properties", neverNull(e.Properties))
	case client.MasterChanged:
		line = newLine("master_changed", "master", e.Master).with(e.Detail != "", "detail", e.Detail)
	case client.Ticket:
		line = newLine("ticket", "address", e.Address, "ticket", e.Ticket)
	case client.Moved:
		line = newLine("moved", "room", e.RoomID, "name", e.Name).with(e.KeepsSeat, "keepsSeat", true)
	case client.Lagged:
		return laggedLines(e)
	case client.Ended:
		line = endedLine(e)
	default:
		return nil
	}
	return []eventLine{line}
}

func stateLine(view *client.View) eventLine {
	entities := make(map[string]client.Entity, view.Len())
	for entity := range view.All() {
		entities[entity.ID] = entity
	}
	return newLine("state", "epoch", view.Epoch, "tick", view.Tick, "entities", entities)
}

// laggedLines repeats the state and the durable number, which a script may be waiting for.
func laggedLines(e client.Lagged) []eventLine {
	lines := []eventLine{
		newLine("lagged", "missed", e.Missed, "seats", seatsOfLine(e.Seats), "properties", neverNull(e.Properties)),
		stateLine(e.View),
	}
	if e.Durable > 0 {
		lines = append(lines, newLine("durable", "seq", e.Durable))
	}
	return lines
}

func endedLine(e client.Ended) eventLine {
	if ending := e.Ending; ending != nil {
		return newLine("closed", "reason", ending.Reason).with(ending.Detail != "", "detail", ending.Detail).
			with(len(ending.Result) > 0, "result", ending.Result)
	}
	if e.Reason == "" {
		return newLine("ended", "reason", "disconnected", "detail", e.Err.Error())
	}
	return newLine("ended", "reason", e.Reason).with(e.Detail != "", "detail", e.Detail)
}

func seatsOfLine(seats []client.Seat) []map[string]any {
	out := make([]map[string]any, len(seats))
	for i, seat := range seats {
		out[i] = map[string]any{"actor": seat.Actor, "spectator": seat.Spectator, "inGrace": seat.InGrace}
	}
	return out
}
