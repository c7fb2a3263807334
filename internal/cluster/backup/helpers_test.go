package backup

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded/storetest"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/rooms"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// site is a cluster's stores, in which the test plays the part of routers and hosts.
type site struct {
	*testing.T
	Stores
	nats string
}

func newSite(t *testing.T) site {
	return connect(t, storetest.Etcd(t).Addr(), storetest.NATS(t).Addr())
}

func connect(t *testing.T, etcd, nats string) site {
	records := cluster.Must(presence.Connect(t.Context(), []string{etcd}, secure.Access{}))(t)
	t.Cleanup(records.Close)
	logs := cluster.Must(snapshot.Open(t.Context(), snapshot.Options{Addrs: []string{nats}, Registry: records, EventBytes: 64 << 20}))(t)
	t.Cleanup(logs.Close)
	return site{t, Stores{Records: records, Logs: logs}, nats}
}

func (s site) check(err error) {
	s.Helper()
	cluster.Check(s, err)
}

func spec(id string) *clusterpb.Spec {
	return &clusterpb.Spec{Id: id, Key: "key of " + id, RequestId: "made " + id, Type: probe.Type("duel", probe.CloseOnLoss)}
}

// open makes a room that runs under epoch 3 on build b, with ann in it.
func (s site) open(id string) {
	s.check(s.Logs.Put(s.Context(), 3, &clusterpb.Entry{
		Kind: clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, Spec: spec(id),
		Snapshot: cluster.Must(proto.Marshal(&clusterpb.Snapshot{Tick: 7, Seats: []*clusterpb.StoredSeat{{Actor: "ann"}}}))(s),
	}))
	record := &clusterpb.RoomRecord{Spec: spec(id), Phase: roomdv1.Phase_PHASE_RUNNING, Epoch: 3, Host: &clusterpb.HostRef{Name: "old"}, Build: "b"}
	s.check(s.Records.Replace(s.Context(), id, nil, &presence.Room{Record: record, Roster: &clusterpb.Roster{}}))
}

func (s site) state(id string) *clusterpb.Snapshot {
	return cluster.Must(rooms.Decode(cluster.Must(s.Logs.Read(s.Context(), id))(s).Entry))(s)
}

// emit stores a room's next event in its outbox, and returns it.
func (s site) emit(id string) *roomdv1.Event {
	state := s.state(id)
	state.Emitted++
	state.Outbox = []*roomdv1.Emit{{Counter: state.GetEmitted(), Name: "payout"}}
	entry := &clusterpb.Entry{Kind: clusterpb.EntryKind_ENTRY_KIND_SNAPSHOT, Spec: spec(id), Snapshot: cluster.Must(proto.Marshal(state))(s)}
	epoch := cluster.Must(s.Logs.Read(s.Context(), id))(s).Epoch + 1
	cluster.Must(s.Logs.Claim(s.Context(), id, epoch, func(*clusterpb.Entry) (*clusterpb.Entry, error) { return entry, nil }))(s)
	return rooms.LastEvents(spec(id), nil, entry)[0]
}

// publish returns the cursor after an event.
func (s site) publish(event *roomdv1.Event) snapshot.Cursor {
	s.check(s.Logs.Publish(s.Context(), []*roomdv1.Event{event}))
	return s.end()
}

func (s site) end() snapshot.Cursor {
	_, newest, err := s.Logs.EventBounds(s.Context())
	s.check(err)
	return newest
}

// after lists the ids of the events that follow a cursor, or else gives the error.
func (s site) after(cursor snapshot.Cursor) string {
	events, err := s.Logs.Events(s.Context(), cursor)
	if err != nil {
		return err.Error()
	}
	var ids []string
	for _, p := range events {
		ids = append(ids, p.Event.GetId())
	}
	return fmt.Sprint(ids)
}

func (s site) backup(keys bool) []byte {
	s.Helper()
	var file bytes.Buffer
	s.check(s.Write(s.Context(), &file, keys))
	return file.Bytes()
}

// restore gives the restore each of the files in turn, and the last for as long as it asks.
func (s site) restore(moved bool, files ...[]byte) error {
	_, err := s.Restore(s.Context(), func() (io.Reader, error) {
		file := files[0]
		if len(files) > 1 {
			files = files[1:]
		}
		return bytes.NewReader(file), nil
	}, moved)
	return err
}

func restored(t *testing.T, file []byte, moved bool) site {
	t.Helper()
	s := newSite(t)
	s.check(s.restore(moved, file))
	return s
}

func (s site) survey() presence.Survey { return cluster.Must(s.Records.Survey(s.Context()))(s) }

func items(t *testing.T, file []byte) (all []*clusterpb.BackupItem) {
	t.Helper()
	cluster.Must(scan(bytes.NewReader(file), func(item *clusterpb.BackupItem) error {
		all = append(all, item)
		return nil
	}))(t)
	return all
}

func fileOf(t *testing.T, all ...*clusterpb.BackupItem) []byte {
	var file bytes.Buffer
	w := cluster.Must(newWriter(&file))(t)
	for _, item := range all {
		cluster.Check(t, w.add(item))
	}
	cluster.Check(t, w.end())
	return file.Bytes()
}

func expect(t testing.TB, got any, part string) {
	t.Helper()
	if !bytes.Contains(fmt.Append(nil, got), []byte(part)) {
		t.Errorf("got %v, want %s", got, part)
	}
}
