// Package logstream says which of a cluster's JetStream streams holds a room's log.
//
// The stream is chosen when the room is created, and is part of its id, so
// finding a log takes no lookup. An id that names no stream means the first.
package logstream

import (
	"crypto/rand"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// Number is a stream's place among the cluster's, from First to Max.
type Number uint32

// The streams that a cluster may have.
const (
	First Number = 1
	Max   Number = 256
)

const (
	firstName = "ROOMD_ROOMS"
	// Subjects matches the subjects of every stream.
	Subjects = "roomd.room.>"
	// randomLength gives an id 100 random bits.
	randomLength = 20
)

// UpTo yields the streams of a cluster that has so many.
func UpTo(count Number) iter.Seq[Number] {
	return func(yield func(Number) bool) {
		for n := First; n <= count && yield(n); n++ {
		}
	}
}

// NewID makes the id of a new room in the stream.
func (n Number) NewID() string {
	id := strings.ToLower(rand.Text()[:randomLength])
	if n == First {
		return id
	}
	return fmt.Sprintf("%s-%d", id, n)
}

// Of returns the stream that holds a room's log.
func Of(id string) Number {
	if len(id) > randomLength && id[randomLength] == '-' {
		if n, ok := later(id[randomLength+1:]); ok {
			return n
		}
	}
	return First
}

// Name is the stream's name in JetStream.
func (n Number) Name() string {
	if n == First {
		return firstName
	}
	return fmt.Sprintf("%s_%d", firstName, n)
}

// Named returns the stream that has a name, if that is a stream of logs.
func Named(name string) (Number, bool) {
	if digits, ok := strings.CutPrefix(name, firstName+"_"); ok {
		return later(digits)
	}
	return First, name == firstName
}

// Prefix is what comes before a room's id in the stream's subjects.
func (n Number) Prefix() string {
	if n == First {
		return "roomd.room."
	}
	return fmt.Sprintf("roomd.room.%d.", n)
}

// Subject is that of a room's log.
func Subject(id string) string { return Of(id).Prefix() + id }

// later reads the number of a stream after the first.
func later(digits string) (Number, bool) {
	n, err := strconv.ParseUint(digits, 10, 16)
	return Number(n), err == nil && digits[0] != '0' && Number(n) > First && Number(n) <= Max
}
