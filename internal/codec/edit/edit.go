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
	"slices"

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
	list, _, err := value.Parse(edit, 1)
	if err != nil || list.Major != value.MajorArray || len(list.Parts)%3 != 0 {
		return nil, errMisfit
	}
	done, rest := make([]byte, 0, len(old)+len(edit)), old
	for splice := range slices.Chunk(list.Parts, 3) {
		at, drop, insert := splice[0], splice[1], splice[2]
		if at.Arg < uint64(len(done)) { // the first of an edit that was joined on
			done, rest = nil, append(done, rest...)
		}
		keep := at.Arg - uint64(len(done))
		if at.Major != value.MajorUint || drop.Major != value.MajorUint || insert.Major != value.MajorBytes ||
			keep > uint64(len(rest)) || drop.Arg > uint64(len(rest))-keep {
			return nil, errMisfit
		}
		done, rest = append(append(done, rest[:keep]...), insert.Text...), rest[keep+drop.Arg:]
	}
	done = append(done, rest...)
	return done, value.Wellformed(done)
}

// Sum is several edits of one value, in order, as one. The zero value has none.
type Sum struct {
	steps   int64
	items   uint64
	splices []byte
}

// Add takes the next edit.
func (s *Sum) Add(edit []byte) error {
	if steps, ok := Integer(edit); ok && s.items == 0 {
		s.steps += steps
		return nil
	}
	major, items, splices, err := value.ReadHead(edit)
	if err != nil || major != value.MajorArray || items == 0 || s.steps != 0 {
		return errMisfit
	}
	s.items, s.splices = s.items+items, append(s.splices, splices...)
	return nil
}

// Size is the bytes of its splices.
func (s *Sum) Size() int { return len(s.splices) }

// AppendTo appends the one edit.
func (s *Sum) AppendTo(dst []byte) []byte {
	if s.items == 0 {
		return value.AppendInt(dst, s.steps)
	}
	return append(value.AppendHead(dst, value.MajorArray, s.items), s.splices...)
}
