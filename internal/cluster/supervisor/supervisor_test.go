package supervisor

import (
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/drain"
)

func TestANewRouterWaitsForHostsOnceAndNotForLong(t *testing.T) {
	began := time.Unix(1e9, 0)
	with := func(contact drain.Contact) func() drain.Fleet {
		return func() drain.Fleet {
			return drain.Fleet{{Leased: true, Contact: drain.Up}, {Leased: true, Contact: contact}}
		}
	}
	s := New(Config{})
	if !s.gathering(began, with(drain.Dialing)) || s.gathering(began.Add(gatherFor), with(drain.Dialing)) {
		t.Errorf("it does not wait exactly %s for a host that is being dialled", gatherFor)
	}
	s = New(Config{})
	if s.gathering(began, with(drain.Up)) || s.gathering(began.Add(time.Millisecond), with(drain.Dialing)) {
		t.Error("it waits after it has met every host, which would hold up a failover")
	}
}
