package plainjson

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/words"
)

func mismatch(want string, got json.Token) error {
	found := fmt.Sprintf("%.40s", fmt.Sprint(got))
	switch got {
	case nil:
		found = "null"
	case json.Delim('{'):
		found = "an object"
	case json.Delim('['):
		found = "an array"
	}
	if text, ok := got.(string); ok {
		found = fmt.Sprintf("%.40q", text)
	}
	return fmt.Errorf("expected %s, and found %s", want, found)
}

// readScalar gives a value of blank's type.
func readScalar(token json.Token, field protoreflect.FieldDescriptor, blank any) (any, error) {
	switch blank.(type) {
	case bool:
		return as[bool](token, "true or false")
	case string:
		return as[string](token, "a string")
	case []byte:
		if field.IsList() {
			return nil, errNoForm
		}
		return readBase64(token)
	case protoreflect.EnumNumber:
		return readEnum(token, field.Enum().Values())
	case int32:
		n, err := readInt(token, 32)
		return int32(n), err
	case int64:
		return readInt(token, 64)
	case uint32:
		n, err := readUint(token, 32)
		return uint32(n), err
	case uint64:
		return readUint(token, 64)
	case float32:
		f, err := readFloat(token, 32)
		return float32(f), err
	default:
		return readFloat(token, 64)
	}
}

func as[T any](token json.Token, want string) (T, error) {
	value, ok := token.(T)
	if !ok {
		return value, mismatch(want, token)
	}
	return value, nil
}

func readBase64(token json.Token) ([]byte, error) {
	text, err := as[string](token, "a string of base64")
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(text)
}

func readEnum(token json.Token, values protoreflect.EnumValueDescriptors) (protoreflect.EnumNumber, error) {
	names := make([]string, values.Len())
	for i := range names {
		if names[i] = words.OfValue(values.Get(i)); token == names[i] {
			return values.Get(i).Number(), nil
		}
	}
	return 0, mismatch("one of "+strings.Join(names[1:], ", "), token)
}

// digits is an integer's text. Writers that have only floats may spell one as 1.0 or 1e6.
func digits(token json.Token) string {
	number, ok := token.(json.Number)
	if !ok {
		text, _ := token.(string)
		return text
	}
	if strings.ContainsAny(number.String(), ".eE") {
		if f, err := number.Float64(); err == nil && math.Abs(f) <= maxExact && f == math.Trunc(f) {
			return strconv.FormatInt(int64(f), 10)
		}
	}
	return number.String()
}

func readInt(token json.Token, bits int) (int64, error) {
	n, err := strconv.ParseInt(digits(token), 10, bits)
	if err != nil {
		return 0, mismatch(fmt.Sprintf("a %d-bit integer", bits), token)
	}
	return n, nil
}

func readUint(token json.Token, bits int) (uint64, error) {
	n, err := strconv.ParseUint(digits(token), 10, bits)
	if err != nil {
		return 0, mismatch(fmt.Sprintf("an unsigned %d-bit integer", bits), token)
	}
	return n, nil
}

func readFloat(token json.Token, bits int) (float64, error) {
	number, _ := token.(json.Number)
	f, err := strconv.ParseFloat(number.String(), bits)
	if err != nil {
		return 0, mismatch("a number", token)
	}
	return f, nil
}

func readDuration(token json.Token, into proto.Message) error {
	const maxSeconds = 10_000 * 365 * 24 * 3600
	number, _ := token.(json.Number)
	f, err := number.Float64()
	if err != nil || math.Abs(f) > maxSeconds {
		return mismatch("a number of seconds", token)
	}
	// A float would lose the nanoseconds of a long duration, so the digits themselves are read.
	text := number.String()
	if strings.ContainsAny(text, "eE") {
		text = strconv.FormatFloat(f, 'f', 9, 64)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	nanos, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 32)
	if f < 0 {
		nanos = -nanos
	}
	proto.Merge(into, &durationpb.Duration{Seconds: seconds, Nanos: int32(nanos)})
	return nil
}

func readTimestamp(token json.Token, into proto.Message) error {
	text, _ := token.(string)
	at, err := time.Parse(time.RFC3339Nano, text)
	if err != nil || !timestamppb.New(at).IsValid() {
		return mismatch("a time such as 2026-01-02T15:04:05Z", token)
	}
	proto.Merge(into, timestamppb.New(at))
	return nil
}
