// Package value encodes bodies and entities' fields as CBOR, and turns them into JSON and back.
//
// Whatever this package encodes, it decodes again: text need not be valid
// UTF-8, and lists may be of any length. Values nest at most limits.Nesting deep.
package value

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/roomd-dev/roomd/internal/base/limits"
)

var (
	encoder      = newEncoder(cbor.NilContainerAsEmpty)
	exactEncoder = newEncoder(cbor.NilContainerAsNull)
	decoder      = newDecoder(cbor.DecOptions{MaxNestedLevels: limits.Nesting})
	// A client's body is only checked with this one.
	clientDecoder = newDecoder(cbor.DecOptions{MaxNestedLevels: limits.ClientNesting})
	entityDecoder = newDecoder(cbor.DecOptions{MaxNestedLevels: limits.Nesting + 1})
	strictDecoder = newDecoder(cbor.DecOptions{
		MaxNestedLevels:   limits.Nesting,
		DupMapKey:         cbor.DupMapKeyEnforcedAPF,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
	})
)

func newEncoder(nils cbor.NilContainersMode) cbor.EncMode {
	options := cbor.CoreDetEncOptions()
	options.NilContainers = nils
	options.Time = cbor.TimeRFC3339Nano
	options.IndefLength = cbor.IndefLengthAllowed // only in a client's body that a game passes on
	mode, err := options.EncMode()
	if err != nil {
		panic(err)
	}
	return mode
}

func newDecoder(options cbor.DecOptions) cbor.DecMode {
	options.UTF8 = cbor.UTF8DecodeInvalid
	options.MaxArrayElements = math.MaxInt32
	options.MaxMapPairs = math.MaxInt32
	mode, err := options.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
}

// Marshal encodes v as one CBOR item, the same bytes for the same value.
// Nil gives no bytes, and a nil slice or map an empty one.
func Marshal(v any) ([]byte, error) {
	if v == nil {
		return nil, nil
	}
	data, err := encoder.Marshal(v)
	if err != nil {
		return nil, err
	}
	if err := Wellformed(data); err != nil {
		return nil, err
	}
	return data, nil
}

// Unmarshal decodes one CBOR item into v, and leaves v alone if data is empty.
// Field names match in any case. It also accepts what JSON makes of a value:
// 1.0 for an integer, a decimal string for a 64-bit integer or an integer map
// key, base64 for bytes, and "NaN" or "Infinity" for a float.
// An error names the field, in words that fit JSON.
func Unmarshal(data []byte, v any) error { return coercion{specials: true}.decode(decoder, data, v) }

// UnmarshalFinite is Unmarshal for a game, and does not accept a string as NaN or an infinity.
func UnmarshalFinite(data []byte, v any) error { return coercion{}.decode(decoder, data, v) }

// UnmarshalFields is Unmarshal for a map of an entity's fields, which nests one level deeper.
func UnmarshalFields(data []byte, v any) error {
	return coercion{specials: true}.decode(entityDecoder, data, v)
}

// MarshalExact is Marshal with no check on nesting, and with null for a nil slice or map.
func MarshalExact(v any) ([]byte, error) { return exactEncoder.Marshal(v) }

// UnmarshalExact converts nothing, and refuses an unknown field or a repeated key.
func UnmarshalExact(data []byte, v any) error { return strictDecoder.Unmarshal(data, v) }

// Wellformed refuses anything but exactly one CBOR item within the nesting limit.
func Wellformed(data []byte) error { return wellformed(decoder, data) }

// First splits off the first item of a sequence, which must be within the nesting limit.
func First(data []byte) (item, rest []byte, err error) {
	if rest, err = decoder.UnmarshalFirst(data, new(skipped)); err != nil {
		return nil, nil, err
	}
	return slices.Clip(data[:len(data)-len(rest)]), rest, nil
}

type skipped struct{}

func (*skipped) UnmarshalCBOR([]byte) error { return nil }

// CheckFromClient refuses a body that a player or a backend may not send: one
// over the limit in bytes, or neither empty nor one CBOR item within limits.ClientNesting.
func CheckFromClient(what string, body []byte, limit int) error {
	return checkBody(clientDecoder, what, body, limit)
}

// CheckFromGame is CheckFromClient for what a game makes, which may nest deeper.
func CheckFromGame(what string, body []byte, limit int) error {
	return checkBody(decoder, what, body, limit)
}

func checkBody(mode cbor.DecMode, what string, body []byte, limit int) error {
	if err := limits.CheckSize(what, len(body), limit); err != nil || len(body) == 0 {
		return err
	}
	if err := wellformed(mode, body); err != nil {
		return fmt.Errorf("%s is %w", what, err)
	}
	return nil
}

func wellformed(mode cbor.DecMode, data []byte) error {
	if len(data) == 0 {
		return errors.New("not one CBOR item: it is empty")
	}
	if err := mode.Wellformed(data); err != nil {
		return fmt.Errorf("not one CBOR item: %w", err)
	}
	return checkTags(data)
}

// checkTags refuses a time or a big number whose content is of the wrong type.
// The encoder would, so a game that passed it on would fail. Data is well formed.
func checkTags(data []byte) error {
	for len(data) > 0 {
		major, arg, rest, _ := ReadHead(data)
		switch {
		case major == MajorBytes, major == MajorText:
			rest = rest[arg:]
		case major == MajorTag && !fitsTag(arg, rest[0]):
			return fmt.Errorf("not one CBOR item: tag %d has content of the wrong type", arg)
		}
		data = rest
	}
	return nil
}

func fitsTag(tag uint64, first byte) bool {
	switch major := first >> 5; tag {
	case 0:
		return major == MajorText
	case 1:
		return major == MajorUint || major == MajorNegative || first >= codeFloat16 && first <= codeFloat64
	case 2, 3:
		return major == MajorBytes
	}
	return true
}
