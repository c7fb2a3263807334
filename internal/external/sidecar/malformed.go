package sidecar

import (
	"bytes"
	"encoding/json"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// malformed is a frame that cannot be passed on. The connection goes on after it.
type malformed struct {
	cause    error
	room     string // empty if that could not be read
	grant    uint32
	harmless bool // it cannot have held changes
}

func (m *malformed) Error() string { return limits.CutReason("malformed frame: " + m.cause.Error()) }

// parseMalformed reads what it can of a frame's outermost keys.
func parseMalformed(text []byte, cause error) *malformed {
	m := &malformed{cause: cause, harmless: json.Valid(text)}
	reader := json.NewDecoder(bytes.NewReader(text))
	if first, _ := reader.Token(); first != json.Delim('{') {
		m.harmless = false
		return m
	}
	for reader.More() {
		var value json.RawMessage
		key, err := reader.Token()
		if err != nil || reader.Decode(&value) != nil {
			break
		}
		switch key {
		case "roomId", "room_id":
			_ = json.Unmarshal(value, &m.room)
		case "grant":
			_ = json.Unmarshal(value, &m.grant)
		case "attach", "heartbeat", "shutdown", "goodbye", "redeem", "dropped":
		default:
			m.harmless = false
		}
	}
	return m
}

// reject refuses a frame. Later changes would build on any that it held, so its
// room fails, and every room does if the frame's room is unknown.
func (r *relay) reject(c *connection, m *malformed) {
	r.log.Warn("refused a frame from the server", "room", limits.CutReason(m.room), "error", m.cause)
	c.push(&roomdv1.BindResponse{RoomId: limits.CutReason(m.room), Grant: m.grant, Frame: &roomdv1.BindResponse_Refused{
		Refused: apierr.New(apierr.Invalid, "%v", m).Detail,
	}})
	if m.harmless || !c.live || r.up == nil {
		return
	}
	for _, room := range r.up.Rooms() {
		if m.room == "" || m.room == room.ID && (m.grant == 0 || m.grant == room.Grant) {
			r.sendOwn(&roomdv1.BindRequest{RoomId: room.ID, Grant: room.Grant, Frame: &roomdv1.BindRequest_Fail{Fail: &roomdv1.Fail{Cause: m.Error()}}})
		}
	}
}
