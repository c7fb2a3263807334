package room

import (
	"encoding/json"
	"fmt"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// Body is an encoded value: one CBOR item, or empty. Passed as an answer, a
// message or a result, it is sent as it is.
type Body []byte

// NewBody encodes a value. Nil gives an empty body, and a json.RawMessage the value that it spells.
func NewBody(v any) (Body, error) {
	if body, ok := v.(Body); ok && len(body) == 0 {
		return nil, nil
	}
	return value.Encode(v)
}

// Decode fills what v points to, matching field names in any case. An empty
// body leaves it alone. A *json.RawMessage gets the value as JSON. An error
// names the field and what it must be, and is fit to return to a player.
//
// It ignores unknown fields, and accepts what JSON makes of a value: 1.0 for an
// integer, a decimal string for a 64-bit one, and base64 for bytes.
func (b Body) Decode(v any) error {
	if _, asJSON := v.(*json.RawMessage); asJSON {
		return value.Decode(b, v)
	}
	return value.UnmarshalFinite(b, v)
}

// MarshalJSON renders the value as plain JSON, with integers from 2^53 on as strings.
func (b Body) MarshalJSON() ([]byte, error) { return value.ToJSON(b) }

// MarshalCBOR lets a body be part of a larger value. An empty one is null.
func (b Body) MarshalCBOR() ([]byte, error) {
	if len(b) == 0 {
		return []byte{0xf6}, nil
	}
	return b, nil
}

// UnmarshalCBOR lets part of a larger value be kept for decoding later.
func (b *Body) UnmarshalCBOR(data []byte) error {
	*b = append(Body(nil), data...)
	return nil
}

func mustEncode(what, name string, v any, limit int) []byte {
	data, err := NewBody(v)
	if err == nil {
		err = limits.CheckSize("it", len(data), limit)
	}
	if err != nil {
		panic(fmt.Errorf("encode %s %q: %w", what, name, err))
	}
	return data
}
