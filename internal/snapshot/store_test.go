package snapshot

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/clusterpb"
)

func TestALogCannotBeBegunTwice(t *testing.T) {
	b := newBench(t)
	if err := b.store.Create(b.ctx, &clusterpb.Entry{Spec: &clusterpb.Spec{Id: room}}); err == nil {
		t.Fatal("the log was begun again")
	}
	b.holds(0, "new")
}

func TestEachWriteReplacesTheLastAndLeavesOtherRoomsAlone(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	b.create("other")
	for _, state := range []string{"one", "two", "three"} {
		b.must(b.write(w, state))
	}
	b.holds(1, "three")
	if n := b.state().Msgs; n != 2 {
		t.Fatalf("two rooms hold %d messages", n)
	}
}

func TestRemovingALogKeepsTheOthersAndItsWriterCannotBringItBack(t *testing.T) {
	b := newBench(t)
	w := b.claim(b.store, 1)
	b.create("other")
	b.must(b.store.Remove(b.ctx, room))
	if err := b.write(w, "back"); !errors.Is(err, ErrUnreadable) {
		t.Fatalf("a write to a removed log gave %v", err)
	}
	if ids, err := b.store.Rooms(b.ctx); err != nil || !slices.Equal(ids, []string{"other"}) {
		t.Fatalf("the rooms are %q, %v", ids, err)
	}
}

func TestTheLargestStateIsStoredWithItsSeatsAndTimers(t *testing.T) {
	b := newBench(t)
	const seat = 2*limits.Text + 128
	state := strings.Repeat("x", limits.State+limits.StoredResults+limits.Timers*(limits.EntityID+16)+2*limits.Seats*seat+limits.Params)
	b.must(b.write(b.claim(b.store, 1), state))
	b.claim(b.store, 2)
	b.holds(2, state)
}

func TestALogThatCannotBeReadIsReportedAndIsKept(t *testing.T) {
	altered := func(alter func(data []byte)) []byte {
		data, err := encode(stamp{epoch: 1, counter: 1}, entry("state"))
		if err != nil {
			t.Fatal(err)
		}
		alter(data)
		return data
	}
	seal := func(data []byte) { binary.BigEndian.PutUint32(data, crc32.Checksum(data[4:], castagnoli)) }
	closed, refused := clusterpb.ReportState_REPORT_STATE_CLOSED, clusterpb.ReportState_REPORT_STATE_REFUSED
	for name, c := range map[string]struct {
		data   []byte
		err    error
		report clusterpb.ReportState
	}{
		"a flipped bit":  {altered(func(d []byte) { d[len(d)-1] ^= 1 }), ErrUnreadable, closed},
		"cut short":      {[]byte{1, 2}, ErrUnreadable, closed},
		"not an entry":   {altered(func(d []byte) { d[headerSize] = 0xff; seal(d) }), ErrUnreadable, closed},
		"a newer format": {altered(func(d []byte) { d[4] = logFormat + 1; seal(d) }), ErrNewerFormat, refused},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.plant(c.data)
			before := b.state().LastSeq
			_, err := b.store.Claim(b.ctx, room, 2, carryOn)
			if !errors.Is(err, c.err) || ReportOf(err).GetState() != c.report {
				t.Fatalf("got %v with the report %v, want %v and %s", err, ReportOf(err), c.err, c.report)
			}
			if b.state().LastSeq != before {
				t.Fatal("the log was written to")
			}
		})
	}
}

func TestAClaimNeverBeginsALog(t *testing.T) {
	b := newBench(t)
	_, err := b.store.Claim(b.ctx, "absent", 1, carryOn)
	if ReportOf(err).GetState() != clusterpb.ReportState_REPORT_STATE_MISSING || b.state().Msgs != 1 {
		t.Fatalf("got %v, and there are %d messages", err, b.state().Msgs)
	}
}

func TestAnUnreachableNATSIsNamedWithoutItsPassword(t *testing.T) {
	t.Parallel()
	addr, err := embedded.FreeAddr("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = Connect(ctx, []string{"nats://user:swordfish@" + addr}, secure.Access{}, 1)
	if err == nil || !strings.Contains(err.Error(), addr) || strings.Contains(err.Error(), "swordfish") {
		t.Fatalf("got %v", err)
	}
}
