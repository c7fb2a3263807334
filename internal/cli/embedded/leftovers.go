package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

// firstStart is a file that is in etcd's folder until etcd has served for the first time.
const firstStart = "first-start"

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// prepareEtcd clears away what a kill may have left in etcd's folder. An etcd that was killed
// in its first start may have a WAL that names no member, and would never elect a leader.
func prepareEtcd(dir string) error {
	member, marker := filepath.Join(dir, "member"), filepath.Join(dir, firstStart)
	if exists(marker) {
		return os.RemoveAll(member)
	}
	if exists(member) {
		return secure.RemovePrefixed(filepath.Dir(databasePath(dir)), "db.tmp") // of a defragmentation
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(marker, nil, 0o600), secure.SyncDir(dir))
}

// keepEtcd ends the first start, if this is it.
func keepEtcd(dir string) error {
	marker := filepath.Join(dir, firstStart)
	if !exists(marker) {
		return nil
	}
	return errors.Join(secure.SyncDir(filepath.Dir(databasePath(dir))), os.Remove(marker), secure.SyncDir(dir))
}

func databasePath(dir string) string { return filepath.Join(dir, "member", "snap", "db") }

func streamsPath(dir string) string {
	return filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
}

// prepareNATS finishes any change of a stream's settings that a kill or a full disk cut short. NATS
// replaces the settings and then their checksum, and if the two differ it starts without the stream.
func prepareNATS(dir string) error {
	dir = streamsPath(dir)
	streams, _ := os.ReadDir(dir) // NATS reports a folder that it cannot read
	for _, stream := range streams {
		settings, err := os.ReadFile(filepath.Join(dir, stream.Name(), server.JetStreamMetaFile))
		if err != nil || !json.Valid(settings) {
			continue
		}
		key := sha256.Sum256([]byte(stream.Name()))
		hash, err := highwayhash.New64(key[:])
		if err != nil {
			return err
		}
		_, _ = hash.Write(settings)
		path, sum := filepath.Join(dir, stream.Name(), server.JetStreamMetaFileSum), hex.EncodeToString(hash.Sum(nil))
		if stored, _ := os.ReadFile(path); string(stored) != sum {
			if err := errors.Join(secure.RemoveUnfinished(filepath.Dir(path)), secure.WriteFile(path, []byte(sum))); err != nil {
				return err
			}
		}
	}
	return nil
}
