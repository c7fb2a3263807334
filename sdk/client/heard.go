package client

import "github.com/roomd-dev/roomd/internal/limits"

// heard is the ids of a session's latest messages. A hook that runs again after
// a failover sends its messages under the same ids.
type heard struct {
	epochs map[uint64]uint32 // in which each id was first heard
	ring   []uint64
	oldest int // index in ring, once that is full
}

// news notes a message's id, and reports false if an earlier epoch sent it.
func (h *heard) news(id uint64, epoch uint32) bool {
	if first, known := h.epochs[id]; known || id == 0 {
		return !known || first == epoch
	}
	if h.epochs == nil {
		h.epochs = map[uint64]uint32{}
	}
	if len(h.ring) < limits.HeardMessages {
		h.ring = append(h.ring, id)
	} else {
		delete(h.epochs, h.ring[h.oldest])
		h.ring[h.oldest], h.oldest = id, (h.oldest+1)%len(h.ring)
	}
	h.epochs[id] = epoch
	return true
}
