package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"go.etcd.io/etcd/server/v3/embed"
)

// SalvageEtcd copies a stopped replica's folder to a new one, in which it runs alone. addr is where it listens meanwhile.
func SalvageEtcd(ctx context.Context, from, to, addr string) error {
	if !HasEtcd(from) {
		return fmt.Errorf("%s holds no data, since its machine never joined the others", from)
	}
	if err := errors.Join(os.MkdirAll(to, 0o700), os.CopyFS(to, os.DirFS(from))); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// Until it has removed the others it tries to reach them, and fails, since it has no certificate.
	e := &Etcd{dir: to}
	if err := e.start(ctx, addr, func(config *embed.Config) { config.ForceNewCluster = true }); err != nil {
		return err
	}
	e.Close()
	return nil
}

// SalvageStreams copies a stopped replica's streams to a new folder, in which NATS runs alone.
func SalvageStreams(from, to string) error {
	from, to = streamsPath(from), streamsPath(to)
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	streams, err := os.ReadDir(to)
	if err != nil {
		return err
	}
	for _, stream := range streams {
		// prepareNATS corrects the checksum.
		path := filepath.Join(to, stream.Name(), server.JetStreamMetaFile)
		var settings server.FileStreamInfo
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &settings)
		}
		if settings.Replicas = 1; err == nil {
			data, err = json.Marshal(settings)
		}
		if err == nil {
			err = os.WriteFile(path, data, 0o600)
		}
		if err != nil {
			return fmt.Errorf("read the stream %s: %w", stream.Name(), err)
		}
	}
	return nil
}
