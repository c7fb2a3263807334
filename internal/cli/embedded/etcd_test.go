package embedded

import (
	"os"
	"path/filepath"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"golang.org/x/sync/errgroup"
)

// About one of these starts in ten campaigns just after etcd has dropped the entries that it replayed, at which raft panics.
func TestALoneEtcdStartsOnALongLog(t *testing.T) {
	const entries = 2000
	long := &Etcd{dir: t.TempDir()}
	check(t, long.start(t.Context(), "", func(config *embed.Config) { config.SnapshotCount, config.UnsafeNoFsync = 2*entries, true }))
	for range entries {
		got(long.server.Server.Put(t.Context(), &pb.PutRequest{Key: []byte("k")}))(t)
	}
	long.Close()
	var starts errgroup.Group
	starts.SetLimit(4)
	for range 40 {
		e := &Etcd{dir: filepath.Join(t.TempDir(), "etcd")}
		starts.Go(func() error {
			defer os.RemoveAll(e.dir)
			err := os.CopyFS(e.dir, os.DirFS(long.dir))
			if err == nil {
				err = e.start(t.Context(), "", func(*embed.Config) {})
			}
			if err == nil {
				e.Close()
			}
			return err
		})
	}
	check(t, starts.Wait())
}
