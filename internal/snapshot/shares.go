package snapshot

import (
	"context"

	"github.com/roomd-dev/roomd/internal/base/logstream"
)

// maxShares is the most parts into which streams divide a budget. With more, one busy stream would get too little.
const maxShares = 4

// traffic is a kind of request, which has a budget of its own.
type traffic int

const (
	reading traffic = iota
	writingSmall
	writingLarge
)

var capacities = [...]int{reading: readBytes, writingSmall: smallWriteBytes, writingLarge: largeWriteBytes}

type budgets [len(capacities)]budget

func (b *budgets) fill() {
	for kind, bytes := range capacities {
		b[kind].free = bytes
	}
}

func writing(data []byte) traffic {
	if len(data) <= smallWrite {
		return writingSmall
	}
	return writingLarge
}

// attempt makes one request about a room's log. A stream gets only its share of the process's
// budget, and once it has failed a check, none that others could use: requests that hang on it hold up only each other.
func (s *Logs) attempt(ctx context.Context, id string, kind traffic, bytes int, request func(context.Context) error) error {
	t := s.stream(logstream.Of(id))
	weight := min(bytes*int(min(s.Streams(), maxShares)), capacities[kind])
	if err := t.share[kind].take(ctx, weight); err != nil {
		return err
	}
	defer t.share[kind].give(weight)
	if t.failedCheck() && s.answers() {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		return request(ctx)
	}
	return s.budgets[kind].attempt(ctx, bytes, request)
}
