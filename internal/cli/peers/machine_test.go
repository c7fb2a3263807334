//go:build unix

package peers_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/cli/peers"
	"github.com/roomd-dev/roomd/test/cluster"
)

// machine is the stores of one machine, in this process.
type machine struct {
	*peers.Machine
	started chan error
	// crash stops it without a word to the others.
	crash func()
}

// start calls logged with each line that the machine logs, and a function that ends its start.
func start(t *testing.T, list []string, self int, dir, secret string, logged func(line string, cancel func())) *machine {
	config := cluster.Must(peers.Locate(t.Context(), cluster.Must(peers.ParseList(list))(t), list[self]))(t)
	config.Secret = cluster.Must(secure.NewSecret(secret))(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*cluster.Timeout)
	m := &machine{started: make(chan error, 1)}
	m.Machine = cluster.Must(peers.Listen(config, peers.Folder(dir), peers.Hooks{
		Logf: func(format string, args ...any) {
			t.Logf("%d: "+format, append([]any{self}, args...)...)
			if logged != nil {
				logged(fmt.Sprintf(format, args...), cancel)
			}
		},
		BeforeFounding: func(context.Context, bool) error {
			return os.WriteFile(filepath.Join(dir, "serve", "key"), []byte("the founder's key\n"), 0o600)
		},
		BeforeFormed: func(ctx context.Context, files *embedded.Shared) error {
			if _, err := files.Read(ctx, "formed"); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("the others may be running already: %w", err)
			}
			return files.Write(ctx, "note", []byte("kept"))
		},
	}))(t)
	sockets := cluster.Must(os.MkdirTemp("", "roomd-"))(t) // a test's own folder has too long a name
	var starting sync.WaitGroup
	starting.Go(func() {
		m.started <- m.Start(ctx, secure.SocketScheme+sockets+"/etcd", secure.SocketScheme+sockets+"/nats")
	})
	m.crash = sync.OnceFunc(func() {
		cancel()
		starting.Wait()
		m.Close()
		etcd, nats := m.Stores()
		if nats != nil {
			nats.Close()
		}
		if etcd != nil {
			etcd.Close()
		}
		_ = os.RemoveAll(sockets)
	})
	t.Cleanup(m.crash)
	return m
}

func (m *machine) wantRefusal(t *testing.T, words string) {
	t.Helper()
	if err := <-m.started; err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error with %q", err, words)
	}
	m.crash()
}

func TestEmptyMachinesFormAClusterThroughCrashesAndKeepOutWrongOnes(t *testing.T) {
	list, dirs := cluster.FreePeers(t), []string{t.TempDir(), t.TempDir(), t.TempDir()}
	run := func(self int, dir string) *machine { return start(t, list, self, dir, cluster.PeerSecret, nil) }
	cutAt := func(self int, words string) *machine {
		return start(t, list, self, dirs[self], cluster.PeerSecret, func(line string, cancel func()) {
			if strings.Contains(line, words) {
				cancel()
			}
		})
	}
	// The founder is cut short before its etcd runs, and a joiner once it has been admitted.
	a, b, c := cutAt(0, "founding"), cutAt(1, "joining"), run(2, dirs[2])
	a.wantRefusal(t, "canceled")
	a = run(0, dirs[0])
	b.wantRefusal(t, "canceled")
	b = run(1, dirs[1])
	for i, m := range []*machine{a, b, c} {
		cluster.Check(t, <-m.started)
		if key := cluster.Must(secure.ReadFile(filepath.Join(dirs[i], "serve", "key")))(t); key != "the founder's key" {
			t.Errorf("machine %d has the key %q", i, key)
		}
	}

	a.crash()
	start(t, list, 0, t.TempDir(), cluster.PeerSecret+"!", nil).wantRefusal(t, list[1]+" has another secret than this machine")
	single := t.TempDir()
	cluster.Must(embedded.StartEtcd(filepath.Join(single, "etcd"), ""))(t).Close()
	run(0, single).wantRefusal(t, "has a single machine's rooms, and "+list[1]+" is in a cluster already")

	// The founder is replaced like any other, and then its old disk turns up.
	a = run(0, t.TempDir())
	cluster.Check(t, <-a.started)
	if note := cluster.Must(a.Shared().Read(t.Context(), "note"))(t); string(note) != "kept" {
		t.Errorf("the new machine reads %q", note)
	}
	a.crash()
	run(0, dirs[0]).wantRefusal(t, "the other machines have replaced this one since it last used "+dirs[0])

	for want, config := range map[string]*peers.Config{
		"cannot run alone":            nil,
		"not of " + list[1]:           {List: b.List[1:], Self: b.Self},
		"is the folder of " + list[1]: &c.Config,
	} {
		if err := peers.Folder(dirs[1]).Check(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
