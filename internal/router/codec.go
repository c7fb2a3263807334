package router

import (
	"fmt"

	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// strictCodec drops unknown fields as it decodes. Parts of requests are stored
// and passed on as they came, and no limit counts unknown fields.
type strictCodec struct{ encoding.CodecV2 }

func (strictCodec) Unmarshal(data mem.BufferSlice, v any) error {
	m, ok := v.(proto.Message)
	if !ok {
		return fmt.Errorf("cannot decode into a %T", v)
	}
	buf := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buf.Free()
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(buf.ReadOnlyData(), m)
}

// encoded wraps an already encoded frame in an empty message: a message that
// holds only unknown fields encodes as exactly those bytes.
func encoded[M proto.Message](m M, frame []byte) M {
	m.ProtoReflect().SetUnknown(frame)
	return m
}
