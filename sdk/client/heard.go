package client

import "github.com/roomd-dev/roomd/internal/limits"

// heard is the ids of a session's latest messages. A hook that runs again after
// a failover sends its messages under the same ids.
type heard struct {
	ids    map[uint64]bool
	ring   []uint64
	oldest int // index in ring, once that is full
}

// news notes a message's id, and reports whether the session has yet to hear it.
func (h *heard) news(id uint64) bool {
	switch {
	case id == 0:
		return true
	case h.ids[id]:
		return false
	case h.ids == nil:
		h.ids = map[uint64]bool{}
	}
	if len(h.ring) < limits.HeardMessages {
		h.ring = append(h.ring, id)
	} else {
		delete(h.ids, h.ring[h.oldest])
		h.ring[h.oldest], h.oldest = id, (h.oldest+1)%len(h.ring)
	}
	h.ids[id] = true
	return true
}
