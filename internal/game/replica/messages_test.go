package replica

import (
	"testing"

	"github.com/roomd-dev/roomd/internal/base/limits"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func TestOnlyTheLatestMessagesAreRemembered(t *testing.T) {
	var h Messages
	isNew := func(id uint64, epoch uint32) bool {
		return h.Add(&roomdv1.Message{Id: id, Tick: 1, RepeatsFrom: 1}, epoch)
	}
	const last = 3*limits.RecentMessages + 5
	for id := uint64(1); id <= last; id++ {
		if !isNew(id, 1) {
			t.Fatalf("message %d was dropped", id)
		}
	}
	if isNew(last-limits.RecentMessages+1, 2) || !isNew(last-limits.RecentMessages, 2) || len(h.ring) != limits.RecentMessages {
		t.Errorf("it remembers %d messages, which are not the last %d", len(h.ring), limits.RecentMessages)
	}
}

func TestEachUndoneMessageCancelsOneRepeat(t *testing.T) {
	var h Messages
	for i, c := range []struct {
		epoch      uint32
		tick, from uint64
		isNew      bool
	}{
		{1, 5, 0, true}, {1, 11, 0, true}, {1, 12, 0, true},
		{2, 13, 0, true}, {2, 14, 11, false}, {2, 15, 11, false}, {2, 16, 11, true},
		{3, 17, 16, false}, {3, 18, 16, true},
	} {
		if got := h.Add(&roomdv1.Message{Id: 7, Tick: c.tick, RepeatsFrom: c.from}, c.epoch); got != c.isNew {
			t.Errorf("message %d: isNew is %t", i, got)
		}
	}
}
