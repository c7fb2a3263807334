package entity

import "github.com/roomd-dev/roomd/internal/codec/value"

// AppendChange appends the head of one entity's change in Update.changed. The
// caller then appends the value of each field in mask, lowest bit first.
func AppendChange(dst []byte, handle uint32, mask uint64) []byte {
	return value.AppendHead(value.AppendHead(dst, value.MajorUint, uint64(handle)), value.MajorUint, mask)
}
