package gateway

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// strictQuery refuses parameters that the stock parser would skip: a misspelt filter must not list everything.
type strictQuery struct{}

func (strictQuery) Parse(m proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	fields := m.ProtoReflect().Descriptor().Fields()
	plain := url.Values{}
	for key, given := range values {
		name, rest, keyed := strings.Cut(key, "[")
		entry, closed := strings.CutSuffix(rest, "]")
		field := cmp.Or(fields.ByJSONName(name), fields.ByName(protoreflect.Name(name)))
		switch {
		case field == nil || keyed && (!closed || !field.IsMap()):
			return fmt.Errorf("unknown query parameter %.64q", key)
		case !keyed:
			plain[key] = given
		case len(given) != 1:
			return fmt.Errorf("the query parameter %.64q is repeated", key)
		default:
			// The stock parser skips an entry whose key holds a bracket or a line break. Every map here is of strings.
			m.ProtoReflect().Mutable(field).Map().Set(protoreflect.ValueOfString(entry).MapKey(), protoreflect.ValueOfString(given[0]))
		}
	}
	return new(runtime.DefaultQueryParser).Parse(m, plain, filter)
}
