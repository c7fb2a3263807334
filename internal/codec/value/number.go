package value

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"
)

// Number reads an integer or a float, and reports false for any other item.
func Number(data []byte) (float64, bool) {
	major, arg, _, err := ReadHead(data)
	switch {
	case err != nil:
		return 0, false
	case major == MajorUint:
		return float64(arg), true
	case major == MajorNegative:
		return -1 - float64(arg), true
	case data[0] == codeFloat16:
		return float64(float16.Frombits(uint16(arg)).Float32()), true
	case data[0] == codeFloat32:
		return float64(math.Float32frombits(uint32(arg))), true
	}
	return math.Float64frombits(arg), data[0] == codeFloat64
}

// AppendInt appends an integer.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return AppendHead(dst, MajorNegative, uint64(^n))
	}
	return AppendHead(dst, MajorUint, uint64(n))
}

// AppendFloat appends a float of 64 bits.
func AppendFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, codeFloat64), math.Float64bits(f))
}
