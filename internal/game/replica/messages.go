package replica

import (
	"slices"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Messages is what a session remembers of its latest messages.
type Messages struct {
	ring   []message
	oldest int // index in ring, once that is full
}

type message struct {
	id, tick uint64
	epoch    uint32
}

// Add records a message, and reports false if it repeats one of an earlier epoch.
func (h *Messages) Add(m *roomdv1.Message, epoch uint32) bool {
	now := message{m.GetId(), m.GetTick(), epoch}
	if from := m.GetRepeatsFrom(); from != 0 {
		repeated := func(old message) bool { return old.id == now.id && old.epoch < epoch && old.tick >= from }
		if i := slices.IndexFunc(h.ring, repeated); i >= 0 {
			h.ring[i] = now
			return false
		}
	}
	if len(h.ring) < limits.RecentMessages {
		h.ring = append(h.ring, now)
	} else {
		h.ring[h.oldest], h.oldest = now, (h.oldest+1)%len(h.ring)
	}
	return true
}
