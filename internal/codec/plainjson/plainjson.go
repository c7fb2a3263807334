// Package plainjson writes and reads roomd.v1 messages as JSON that needs no
// protobuf or CBOR library at the other end.
//
// Keys are in lowerCamelCase, and snake_case is read too. A field at its zero
// value is left out, unless it is a message or optional. Enums are lower-case
// words without their prefix. Integers are numbers, and decimal strings from
// 2^53 on. A duration is a number of seconds, and a timestamp is RFC 3339. A
// list of fields is an object, in order. A bytes field named blob is base64,
// and any other holds CBOR, which is shown as the value that it encodes.
//
// Update.changed has no JSON form, since only a view can name its fields:
// entity.View.Expand turns it into Update.patched.
package plainjson

import (
	"fmt"
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	// maxDepth bounds messages within messages. Package entity bounds values.
	maxDepth = 32
	// maxExact is the largest integer that every JSON reader keeps apart from its neighbours.
	maxExact = 1<<53 - 1

	fieldType     = "roomd.v1.Field"
	durationType  = "google.protobuf.Duration"
	timestampType = "google.protobuf.Timestamp"
)

var errTooDeep = fmt.Errorf("messages nest more than %d deep", maxDepth)

func isFieldList(field protoreflect.FieldDescriptor) bool {
	return field.IsList() && field.Message() != nil && field.Message().FullName() == fieldType
}

func isBlob(field protoreflect.FieldDescriptor) bool { return field.Name() == "blob" }

// enumWord turns CLOSE_REASON_GAME_FAILED, of CloseReason, into game_failed.
func enumWord(value protoreflect.EnumValueDescriptor) string {
	var prefix strings.Builder
	for i, letter := range value.Parent().Name() {
		if i > 0 && unicode.IsUpper(letter) {
			prefix.WriteByte('_')
		}
		prefix.WriteRune(unicode.ToLower(letter))
	}
	return strings.TrimPrefix(strings.ToLower(string(value.Name())), prefix.String()+"_")
}

// pathError is an error and where in the message it is.
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return strings.TrimPrefix(e.path, ".") + ": " + e.err.Error() }
func (e *pathError) Unwrap() error { return e.err }

// under puts one more step in front of an error's path.
func under(step string, err error) error {
	if inner, ok := err.(*pathError); ok { //nolint:errorlint // a wrapped path is not this one's tail
		return &pathError{step + inner.path, inner.err}
	}
	return &pathError{step, err}
}

func index(i int) string      { return fmt.Sprintf("[%d]", i) }
func keyed(key string) string { return fmt.Sprintf("[%.64q]", key) }
