package promises

import (
	"bytes"
	"fmt"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/test/probe"
)

// Spoiled counts a probe.Spoil whose sender has received its rejection.
func (h *History) Spoiled() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spoiled++
}

// MayFail notes that the run has made a room's game fail other than on one player's frame.
func (h *History) MayFail(id string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.room(id).mayFail, h.room(id).mayClose = true, true
}

func contained(h *History) error {
	for _, r := range h.rooms {
		for _, w := range r.writes {
			if w.spoiled {
				return fmt.Errorf("room %s stored, in epoch %d, a change made by a frame that was turned down", r.id, w.epoch)
			}
			// An external authority also fails when it is slow to answer.
			if w.kind == clusterpb.EntryKind_ENTRY_KIND_FAILED && !r.mayFail && !roomtype.Delegated(r.declared) {
				return fmt.Errorf("room %s went back to its last snapshot in epoch %d, for one player's frame", r.id, w.epoch)
			}
		}
	}
	for _, s := range h.sessions {
		for _, text := range []string{probe.SpoiledText, probe.PanicText} {
			if bytes.Contains(s.wire, []byte(text)) {
				return fmt.Errorf("%s was sent %q", s, text)
			}
		}
	}
	return nil
}
