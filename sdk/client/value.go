package client

import (
	"bytes"

	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Value is an answer, a message's body or a room's result, still encoded as
// one CBOR item. It is empty if the game gave none. Passed as a body, or as part
// of one, it is sent as the value that it encodes.
type Value []byte

// Decode fills what v points to. An empty Value leaves it alone. A
// *json.RawMessage gets the value as JSON.
func (v Value) Decode(into any) error { return value.Decode(v, into) }

// MarshalCBOR lets a value be part of a larger one. An empty one is null.
func (v Value) MarshalCBOR() ([]byte, error) {
	if len(v) == 0 {
		return []byte{0xf6}, nil
	}
	return v, nil
}

// UnmarshalCBOR lets part of a larger value be kept for decoding later.
func (v *Value) UnmarshalCBOR(data []byte) error {
	*v = append(Value(nil), data...)
	return nil
}

// MarshalJSON renders the value as plain JSON, with integers from 2^53 on as strings.
func (v Value) MarshalJSON() ([]byte, error) { return value.ToJSON(v) }

// encode turns a user's value, or JSON text in a json.RawMessage, into a body within its limit.
func encode(what string, v any, limit int) (body []byte, err error) {
	if encoded, ok := v.(Value); ok {
		body = bytes.Clone(encoded)
	} else {
		body, err = value.Encode(v)
	}
	if err != nil {
		return nil, refusal(ErrInvalid, "encode %s: %v", what, err)
	}
	return body, invalid(value.CheckFromClient(what, body, limit))
}
