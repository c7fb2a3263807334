package backup

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/test/cluster"
)

const (
	goldenStreams = "testdata/format2.backup"
	second, third = "aaaaaaaaaaaaaaaaaaaa-2", "aaaaaaaaaaaaaaaaaaaa-3"
)

// withStreams gives a cluster four streams, and a room in each but the last.
func withStreams(t *testing.T) site {
	s := newSite(t)
	s.check(s.Logs.Raise(t.Context(), 4))
	for _, id := range []string{"first", second, third} {
		s.open(id)
	}
	return s
}

func TestABackupOfSeveralStreamsRestoresIntoAClusterWithAnyNumber(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(goldenStreams); err != nil && *record {
		cluster.Check(t, os.WriteFile(goldenStreams, withStreams(t).backup(false), 0o600))
	}
	for has, want := range map[logstream.Number]logstream.Number{1: 4, 6: 6} {
		s := newSite(t)
		s.check(s.Logs.Raise(t.Context(), has))
		s.check(s.restore(false, cluster.Must(os.ReadFile(goldenStreams))(t)))
		for _, id := range []string{"first", second, third} {
			if s.state(id).GetTick() != 7 || s.survey().Rooms[id].Closed() || s.Logs.Streams() != want {
				t.Errorf("a cluster of %d streams now has %d, and room %s is %v", has, s.Logs.Streams(), id, s.state(id))
			}
		}
	}
}

func TestOnlyABackupOfSeveralStreamsIsInFormat2(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for count := range logstream.UpTo(2) {
		s.check(s.Logs.Raise(t.Context(), count))
		var copied bytes.Buffer
		cluster.Must(Copy(&copied, bytes.NewReader(s.backup(false)), nil))(t)
		expect(t, cluster.Must(copied.ReadString('\n'))(t), fmt.Sprintf("roomd backup %d\n", count))
	}
}

func (s site) loseSecondStream() {
	conn := cluster.Must(nats.Connect(s.nats))(s)
	defer conn.Close()
	s.check(cluster.Must(jetstream.New(conn))(s).DeleteStream(s.Context(), "ROOMD_ROOMS_2"))
	s.Logs.RecordSequence(s.Context())
}

func TestASickStreamCostsABackupOnlyItsOwnRooms(t *testing.T) {
	t.Parallel()
	s := withStreams(t)
	s.loseSecondStream()
	file := s.backup(false)
	lacks := fmt.Sprint(cluster.Must(Check(bytes.NewReader(file)))(t).Unreadable)
	expect(t, lacks, "it has no stream ROOMD_ROOMS_2")
	expect(t, lacks, "room "+second)
	if again := restored(t, file, false); again.state("first").GetTick() != 7 || again.state(third).GetTick() != 7 || !again.survey().Rooms[second].Closed() {
		t.Errorf("the restored rooms are %v", again.survey().Rooms)
	}
}

func TestAStreamThatFallsSickDuringABackupCostsOnlyItsOwnRooms(t *testing.T) {
	t.Parallel()
	s := withStreams(t)
	b := &saving{Stores: s.Stores, file: cluster.Must(newWriter(io.Discard))(t), sick: map[logstream.Number]bool{}, emitted: map[string]uint64{}}
	logged := cluster.Must(b.listLogs(t.Context()))(t)
	s.loseSecondStream()
	s.check(b.saveRooms(t.Context(), s.survey(), logged))
	if len(b.unreadable) != 1 || len(b.emitted) != 3 {
		t.Fatalf("it has saved %v, and lacks %q", b.emitted, b.unreadable)
	}
	expect(t, b.unreadable[0], "room "+second)
}
