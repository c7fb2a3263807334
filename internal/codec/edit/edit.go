// Package edit describes a CBOR value by how it differs from the one before, as
// Update.changed and the log do.
//
// An edit is an integer, which adds steps to a rounded number, or an array of
// splices, which replace bytes of the value's encoding. So whoever applies one
// needs to know nothing of maps and lists, and gets exactly the sender's bytes.
package edit

import (
	"errors"
	"math"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/codec/value"
)

// maxSteps keeps a count of steps exact through a float and back, in any language.
const maxSteps = 1 << 50

// Steps rounds a value to a whole number of steps, of which scale make 1. It
// reports false for a value that is not a number, or is too large.
func Steps(data []byte, scale uint32) (int64, bool) {
	number, ok := value.Number(data)
	steps := math.Round(number * float64(scale))
	return int64(steps), ok && math.Abs(steps) < maxSteps
}

// AppendSteps appends the number that some steps come to.
func AppendSteps(dst []byte, steps int64, scale uint32) []byte {
	if steps%int64(scale) == 0 {
		return value.AppendInt(dst, steps/int64(scale))
	}
	return value.AppendFloat(dst, float64(steps)/float64(scale))
}

// AppendRounded appends a value that is rounded to steps. One that cannot be is
// never written as an integer, which would be taken for steps in a packed entity.
func AppendRounded(dst, data []byte, scale uint32) []byte {
	if steps, ok := Steps(data, scale); ok {
		return AppendSteps(dst, steps, scale)
	}
	if number, ok := value.Number(data); ok {
		return value.AppendFloat(dst, number)
	}
	return append(dst, data...)
}

// Integer reads a count of steps.
func Integer(data []byte) (int64, bool) {
	major, arg, _, err := value.ReadHead(data)
	if major == value.MajorNegative {
		return ^int64(arg), arg < 2*maxSteps
	}
	return int64(arg), err == nil && major == value.MajorUint && arg < 2*maxSteps
}

var errMisfit = errors.New("an edit does not fit the value")

// Apply returns what an edit makes of a value, which it leaves as it is. Scale is the field's, or 0.
func Apply(old, edit []byte, scale uint32) ([]byte, error) {
	if more, ok := Integer(edit); ok {
		steps, ok := Steps(old, scale)
		if !ok || scale == 0 {
			return nil, errMisfit
		}
		return AppendSteps(nil, steps+more, scale), nil
	}
	splices, err := parse(edit)
	if err != nil {
		return nil, err
	}
	now := make([]byte, 0, len(old)+len(edit))
	for _, s := range splices {
		if s.keep+s.drop > len(old) {
			return nil, errMisfit
		}
		now, old = append(append(now, old[:s.keep]...), s.insert...), old[s.keep+s.drop:]
	}
	now = append(now, old...)
	return now, value.Wellformed(now)
}

// splice keeps some bytes, and then replaces some. What follows the last splice is kept.
type splice struct {
	keep, drop int
	insert     []byte
}

func parse(edit []byte) ([]splice, error) {
	ok := true
	head := func(want byte) int {
		major, arg, rest, err := value.ReadHead(edit)
		if ok = ok && err == nil && major == want && edit[0]&31 != value.Indefinite && arg <= limits.Response; !ok {
			return 0
		}
		edit = rest
		return int(arg)
	}
	items, end := head(value.MajorArray), 0
	if !ok || items%3 != 0 || items > len(edit) {
		return nil, errMisfit
	}
	splices := make([]splice, items/3)
	for i := range splices {
		at, drop, size := head(value.MajorUint), head(value.MajorUint), head(value.MajorBytes)
		if !ok || at < end || size > len(edit) {
			return nil, errMisfit
		}
		splices[i], end, edit = splice{at - end, drop, edit[:size]}, at+size, edit[size:]
	}
	return splices, nil
}

func appendSplices(dst []byte, splices []splice) []byte {
	dst = value.AppendHead(dst, value.MajorArray, uint64(3*len(splices)))
	at := 0
	for _, s := range splices {
		dst = value.AppendHead(value.AppendHead(dst, value.MajorUint, uint64(at+s.keep)), value.MajorUint, uint64(s.drop))
		dst = append(value.AppendHead(dst, value.MajorBytes, uint64(len(s.insert))), s.insert...)
		at += s.keep + len(s.insert)
	}
	return dst
}
