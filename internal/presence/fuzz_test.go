package presence

import (
	"reflect"
	"testing"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func FuzzAnyRecordLeavesNoTraceOnceDeleted(f *testing.F) {
	host := &clusterpb.HostRef{Name: "h", Incarnation: "1"}
	record := encode(&clusterpb.RoomRecord{Host: host, Spec: &clusterpb.Spec{
		Id: "a", Key: "k", Creator: "player/ann", RequestId: "r", Type: &roomdv1.RoomType{TickRate: 30},
	}})
	roster := encode(&clusterpb.Roster{Seats: []*roomdv1.Seat{{Actor: "ann"}, {Actor: "bob"}}})
	f.Add("rooms/a", []byte(record))
	f.Add("rosters/a", []byte(roster))
	for _, dir := range []string{typesDir, gameTypesDir, hostsDir, serversDir, mastersDir, leasesDir, drainsDir, failingDir, routersDir, electedDir} {
		f.Add(dir+"/a/b", []byte(encode(&clusterpb.HostRecord{Ref: host})))
	}
	f.Fuzz(func(t *testing.T, name string, value []byte) {
		x := newIndex()
		kvs := []*mvccpb.KeyValue{
			{Key: []byte(key(roomsDir, "a")), Value: []byte(record)},
			{Key: []byte(key(rostersDir, "a")), Value: []byte(roster)},
			{Key: []byte(root + name), Value: value},
		}
		for _, kv := range kvs {
			if err := x.apply(kv, false, new(Change)); (err != nil) != (x.unreadable[string(kv.Key)] != nil) {
				t.Fatalf("the error is %v, and the unreadable keys are %v", err, x.unreadable)
			}
		}
		x.list(x.hosts)
		for _, kv := range kvs {
			_ = x.apply(kv, true, new(Change))
		}
		if !reflect.DeepEqual(x, newIndex()) {
			t.Fatalf("the index still holds %+v", x)
		}
	})
}
