package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"google.golang.org/protobuf/proto"
)

func TestEtcdStartsAfterAKillInItsFirstStartOrADefragmentation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// The first start got as far as a WAL with no entry.
	check(t, prepareEtcd(dir))
	ids, err := proto.Marshal(&pb.Metadata{NodeID: new(uint64(1)), ClusterID: new(uint64(1))})
	check(t, errors.Join(err, os.MkdirAll(filepath.Join(dir, "member"), 0o700)))
	log, err := wal.Create(nil, filepath.Join(dir, "member", "wal"), ids)
	check(t, err)
	check(t, log.Close())

	etcd, client := etcdIn(t, dir)
	_, err = client.Put(t.Context(), "key", "kept")
	check(t, err)
	etcd.Close()
	copied := databasePath(dir) + ".tmp.123"
	check(t, os.WriteFile(copied, []byte("half"), 0o600))

	_, client = etcdIn(t, dir)
	got, err := client.Get(t.Context(), "key")
	if check(t, err); got.Count != 1 || exists(copied) {
		t.Errorf("%d keys are left, and the unfinished copy is (%t)", got.Count, exists(copied))
	}
}

func TestAStreamOutlastsAKillBetweenItsSettingsAndTheirChecksum(t *testing.T) {
	t.Parallel()
	dir, ctx := t.TempDir(), t.Context()
	start := func() (*NATS, jetstream.JetStream) {
		server, err := StartSyncedNATS(dir, "")
		check(t, err)
		t.Cleanup(server.Close)
		conn, err := nats.Connect(server.Addr())
		check(t, err)
		t.Cleanup(conn.Close)
		js, err := jetstream.New(conn)
		check(t, err)
		return server, js
	}
	server, js := start()
	_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "ROOMS"})
	check(t, err)
	_, err = js.Publish(ctx, "ROOMS", nil)
	check(t, err)
	sum := filepath.Join(dir, "jetstream", "$G", "streams", "ROOMS", "meta.sum")
	old, err := os.ReadFile(sum)
	check(t, err)
	_, err = js.UpdateStream(ctx, jetstream.StreamConfig{Name: "ROOMS", Description: "changed"})
	check(t, err)
	server.Close()
	check(t, os.WriteFile(sum, old, 0o600))

	_, js = start()
	stream, err := js.Stream(ctx, "ROOMS")
	check(t, err)
	if info := stream.CachedInfo(); info.State.Msgs != 1 || info.Config.Description != "changed" {
		t.Errorf("the stream is now %+v", info)
	}
}
