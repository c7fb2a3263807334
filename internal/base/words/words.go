// Package words spells the API's enums and durations as people write them, the
// same in YAML, JSON, the SDKs, logs and errors.
package words

import (
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// Of spells a value of any of the API's enums as people write it:
// "release_seat" for GRACE_END_POLICY_RELEASE_SEAT. It is empty for the
// unspecified value, and the number for one that this version does not know.
func Of(value protoreflect.Enum) string {
	return OfNumber(value.Descriptor(), value.Number())
}

// OfNumber is Of for a value that was found by reflection.
func OfNumber(enum protoreflect.EnumDescriptor, n protoreflect.EnumNumber) string {
	value := enum.Values().ByNumber(n)
	switch {
	case n == 0:
		return ""
	case value == nil:
		return strconv.Itoa(int(n))
	}
	return OfValue(value)
}

// OfValue spells a value that this version knows. The zero value is "unspecified".
func OfValue(value protoreflect.EnumValueDescriptor) string {
	zero := value.Parent().(protoreflect.EnumDescriptor).Values().ByNumber(0)
	prefix := strings.TrimSuffix(string(zero.Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(string(value.Name()), prefix))
}

// Parse finds the value that Of spells as text.
func Parse(enum protoreflect.EnumDescriptor, text string) (protoreflect.EnumNumber, bool) {
	for i := 1; i < enum.Values().Len(); i++ {
		if n := enum.Values().Get(i).Number(); OfNumber(enum, n) == text {
			return n, true
		}
	}
	return 0, false
}

// Value is Parse for an enum's Go type. It gives the unspecified value for an unknown word.
func Value[E interface {
	~int32
	protoreflect.Enum
}](text string) E {
	var zero E
	n, _ := Parse(zero.Descriptor(), text)
	return E(n)
}

// Choices lists an enum's words for a message: "replace, close or wait".
func Choices(enum protoreflect.EnumDescriptor) string {
	var all []string
	for i := 1; i < enum.Values().Len(); i++ {
		all = append(all, OfNumber(enum, enum.Values().Get(i).Number()))
	}
	last := len(all) - 1
	return strings.Join(all[:last], ", ") + " or " + all[last]
}

// Duration spells d without trailing zero units: "1m", not "1m0s".
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
