package files

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// convert reads a field's value. Its errors are worded to follow the field's key.
func convert(field protoreflect.FieldDescriptor, node *yaml.Node) (protoreflect.Value, error) {
	if field.IsList() {
		names, err := parseNames(node)
		list := new(roomdv1.RoomType).ProtoReflect().NewField(field)
		for _, name := range names {
			list.List().Append(protoreflect.ValueOfString(name))
		}
		return list, err
	}
	if node.Kind != yaml.ScalarNode {
		return protoreflect.Value{}, errNotOne
	}
	text := strings.TrimSpace(node.Value)
	switch field.Kind() {
	case protoreflect.StringKind:
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		yes, err := parseBool(text)
		return protoreflect.ValueOfBool(yes), err
	case protoreflect.Uint32Kind:
		n, err := parseCount(text)
		return protoreflect.ValueOfUint32(n), err
	case protoreflect.EnumKind:
		n, err := parseChoice(field.Enum(), text)
		return protoreflect.ValueOfEnum(n), err
	default:
		d, err := words.ParseDuration(text)
		return protoreflect.ValueOfMessage(durationpb.New(d).ProtoReflect()), err
	}
}

var errNotOne = errors.New("takes one value, not a list or a mapping")

// parseNames takes a list of names, or one by itself.
func parseNames(node *yaml.Node) (names []string, err error) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		if item = resolve(item); item.Kind != yaml.ScalarNode || isNull(item) {
			return nil, errors.New("takes a list of names, such as [name, rank]")
		}
		names = append(names, strings.TrimSpace(item.Value))
	}
	return names, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.64q is unknown: choose true or false", text)
}

// "8.0" is 8, but "1.000" may be a thousand.
var countPattern = regexp.MustCompile(`^\+?(\d+)(?:\.00?)?$`)

func parseCount(text string) (uint32, error) {
	match := countPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("%.64q is not a whole number from 0 up: write digits only, such as 8", text)
	}
	n, err := strconv.ParseUint(match[1], 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.64s is far too large", text)
	}
	return uint32(n), nil
}

var wordBreak = regexp.MustCompile(`([a-z])([A-Z])|[\s\p{Pd}_]+`)

// snakeCase gives release_seat for Release-Seat, releaseSeat and "release seat".
func snakeCase(text string) string {
	return strings.ToLower(wordBreak.ReplaceAllString(text, "${1}_${2}"))
}

func parseChoice(enum protoreflect.EnumDescriptor, text string) (protoreflect.EnumNumber, error) {
	for _, spelling := range []string{strings.ToLower(text), snakeCase(text)} {
		if n, ok := words.Parse(enum, spelling); ok {
			return n, nil
		}
	}
	return 0, fmt.Errorf("%.64q is unknown: choose %s", text, words.Choices(enum))
}

func typeKeys() []string {
	names := make([]string, fields.Len())
	for i := range names {
		names[i] = string(fields.Get(i).Name())
	}
	return names
}

// nearestKey finds the key that was probably meant, if there is one.
func nearestKey(typed string, keys []string) string {
	if len(typed) > 64 {
		return ""
	}
	typed = snakeCase(typed)
	nearest, least := "", min(4, len(typed)/2+1)
	for _, key := range keys {
		if d := editDistance(typed, key); d < least {
			nearest, least = key, d
		}
	}
	return nearest
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
