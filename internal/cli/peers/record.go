package peers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/roomd-dev/roomd/internal/cli/embedded"
)

// Folder is a data folder of `roomd serve`.
type Folder string

func (f Folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f Folder) recordFile() string { return f.path("serve", "peers.json") }
func (f Folder) keyFile() string    { return f.path("serve", "key") }
func (f Folder) etcd() string       { return f.path("etcd") }

// loneNATS has the streams of a single machine. They stay there until the cluster has three copies.
func (f Folder) loneNATS() string { return f.path("nats") }
func (f Folder) nats() string     { return f.path("nats", "replica") }

// controlTLS comes from the secret alone, and lets a machine ask the others about their cluster.
func (f Folder) controlTLS() string { return f.path("serve", "peers-tls") }

// LinkTLS also comes from the cluster's id, so that no store or host of another cluster can connect.
func (f Folder) LinkTLS() string { return f.path("serve", "cluster-tls") }

// Record is what a folder remembers of its cluster.
type Record struct {
	// Cluster is a random id.
	Cluster string `json:"cluster"`
	Founder string `json:"founder"`
	Peers   string `json:"peers"`
	Self    string `json:"self"`
}

// Record is zero if the folder is of no cluster of several machines.
func (f Folder) Record() (record Record, _ error) {
	data, err := os.ReadFile(f.recordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return record, nil
	} else if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return record, fmt.Errorf("read %s: %w", f.recordFile(), err)
	}
	return record, nil
}

// Salvage copies the stores of a stopped member to the folder of a single machine. etcd listens at etcdAddr meanwhile.
func (f Folder) Salvage(ctx context.Context, to Folder, etcdAddr string) error {
	streams := f.nats()
	if embedded.HasStreams(f.loneNATS()) {
		streams = f.loneNATS() // it has not finished founding the cluster
	}
	err := embedded.SalvageEtcd(ctx, f.etcd(), to.etcd(), etcdAddr)
	if err == nil {
		err = embedded.SalvageStreams(streams, to.loneNATS())
	}
	if err != nil {
		return fmt.Errorf("copy the stores in %s: %w", f, err)
	}
	return nil
}

// Check refuses a member's folder unless config, which may be nil, gives it the place that it had.
func (f Folder) Check(config *Config) error {
	switch record, err := f.Record(); {
	case err != nil || record.Cluster == "":
		return err
	case config == nil:
		return fmt.Errorf("%s belongs to a cluster of three machines, and cannot run alone: run roomd serve with --peers %s", f, record.Peers)
	case record.Peers != spell(config.List):
		return fmt.Errorf("%s belongs to the cluster of --peers %s, not of %s: a new machine must take the name of the one that it replaces", f, record.Peers, spell(config.List))
	case record.Self != config.Self.String():
		return fmt.Errorf("%s is the folder of %s, and this machine is %s: a machine that has lost its own starts with an empty one", f, record.Self, config.Self)
	}
	return nil
}
