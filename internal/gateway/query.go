package gateway

import (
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
	for key := range values {
		name, _, _ := strings.Cut(key, "[")
		if fields.ByJSONName(name) == nil && fields.ByName(protoreflect.Name(name)) == nil {
			return fmt.Errorf("unknown query parameter %.64q", key)
		}
	}
	return new(runtime.DefaultQueryParser).Parse(m, values, filter)
}
