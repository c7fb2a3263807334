package client

import (
	"bytes"

	"github.com/roomd-dev/roomd/internal/game/entity"
)

// Value is an answer, a message's body or a room's result, still encoded as
// one CBOR item. It is empty if the game gave none. Passed as a body, or as part
// of one, it is sent as the value that it encodes.
type Value []byte

// Decode fills what v points to. An empty Value leaves it alone. A
// *json.RawMessage gets the value as JSON.
func (value Value) Decode(v any) error { return entity.Decode(value, v) }

// MarshalCBOR lets a value be part of a larger one. An empty one is null.
func (value Value) MarshalCBOR() ([]byte, error) {
	if len(value) == 0 {
		return []byte{0xf6}, nil
	}
	return value, nil
}

// UnmarshalCBOR lets part of a larger value be kept for decoding later.
func (value *Value) UnmarshalCBOR(data []byte) error {
	*value = append(Value(nil), data...)
	return nil
}

// MarshalJSON renders the value as plain JSON, with integers from 2^53 on as strings.
func (value Value) MarshalJSON() ([]byte, error) { return entity.ToJSON(value) }

// encode turns a user's value, or JSON text in a json.RawMessage, into a body within its limit.
func encode(what string, v any, limit int) (body []byte, err error) {
	if value, ok := v.(Value); ok {
		body = bytes.Clone(value)
	} else {
		body, err = entity.Encode(v)
	}
	if err != nil {
		return nil, refusal(ErrInvalid, "encode %s: %v", what, err)
	}
	return body, invalid(entity.CheckFromClient(what, body, limit))
}
