package peers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/process"
)

// The calls that machines make of each other. Each is a POST of JSON.
const (
	statusPath  = "/status"
	keyPath     = "/key"
	admitPath   = "/admit"
	leavingPath = "/leaving"
)

// Hooks are what a Machine needs of the process that it is in.
type Hooks struct {
	Logf func(format string, args ...any)
	// BeforeFounding makes sure that the folder has a cluster key, and may refuse its data.
	BeforeFounding func(ctx context.Context, hasData bool) error
	// BeforeFormed lets the founder store what the others must find there once they run. It may be called again.
	BeforeFormed func(ctx context.Context, files *embedded.Shared) error
	// LastOne is called when both other machines have stopped, or are stopping. This one
	// must save its rooms now, while the stores still have a majority.
	LastOne func()
}

// Machine is this machine's part in a cluster.
type Machine struct {
	Config
	hooks  Hooks
	folder Folder
	client client
	stop   func()

	mu               sync.Mutex
	record           Record
	state            State
	formed, hasHosts bool
	etcd             *embedded.Etcd // nil until started, as are the next two
	shared           *embedded.Shared
	nats             *embedded.NATS
}

// Listen begins to answer the other machines. The caller holds the folder's lock, and calls Close.
func Listen(config Config, folder Folder, hooks Hooks) (*Machine, error) {
	record, err := folder.Record()
	if err != nil {
		return nil, err
	}
	record.Peers, record.Self = spell(config.List), config.Self.String()
	m := &Machine{Config: config, hooks: hooks, folder: folder, record: record, state: Starting}
	if err := m.issue(folder.controlTLS(), "peers"); err != nil {
		return nil, err
	}
	certificates, err := secure.Open(folder.controlTLS(), secure.Link)
	if err != nil {
		return nil, err
	}
	m.client = newClient(certificates)
	listener, err := process.Listen("--peers", config.listenAddr(0))
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	handle(routes, statusPath, func(context.Context, Peer) (any, error) { return m.status(), nil })
	handle(routes, keyPath, func(context.Context, Peer) (any, error) { return secure.ReadFile(folder.keyFile()) })
	handle(routes, admitPath, m.admit)
	handle(routes, leavingPath, m.peerLeaves)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := process.ServeHTTP(ctx, slog.New(slog.DiscardHandler), listener, certificates.Server("http/1.1"), secure.Share{}, routes); err != nil {
			hooks.Logf("%v", err)
		}
	})
	m.stop = func() { cancel(); serving.Wait() }
	return m, nil
}

func (m *Machine) issue(dir, purpose string) error {
	authority, err := m.Secret.Authority(purpose)
	if err == nil {
		err = authority.Issue(dir, secure.LinkName)
	}
	if err != nil {
		return fmt.Errorf("write this machine's certificate to %s: %w", dir, err)
	}
	return nil
}

// handle serves a call, whose request names the machine that makes it.
func handle(routes *http.ServeMux, path string, serve func(ctx context.Context, from Peer) (any, error)) {
	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var from Peer
		var response any
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxMessage)).Decode(&from)
		if err == nil {
			response, err = serve(r.Context(), from)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		_ = json.NewEncoder(w).Encode(response) // the caller has gone
	})
}

// Stores returns those that Start has started, even if it failed. The caller closes them, after Close.
func (m *Machine) Stores() (*embedded.Etcd, *embedded.NATS) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.etcd, m.nats
}

// Shared is the cluster's own small files. It follows Start.
func (m *Machine) Shared() *embedded.Shared { return m.shared }

// Close stops answering.
func (m *Machine) Close() {
	m.stop()
	m.client.http.CloseIdleConnections()
	if m.shared != nil {
		m.shared.Close()
	}
}

// SetUp says that the machine's router and hosts are ready.
func (m *Machine) SetUp() {
	m.locked(func() {
		if m.state == Starting {
			m.state = Up
		}
	})
}

func (m *Machine) locked(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *Machine) status() (status Status) {
	// The folder comes first. Read later, it could show a joiner's new data beside its old record.
	status.HasData = embedded.HasEtcd(m.folder.etcd())
	m.locked(func() {
		status.Record, status.State, status.Formed, status.HasHosts = m.record, m.state, m.formed, m.hasHosts
	})
	status.HasData = status.HasData || status.Cluster == "" && embedded.HasStreams(m.folder.loneNATS())
	etcd, nats := m.Stores()
	if etcd != nil {
		status.Admits, status.EtcdLeader = etcd.HasLeader(), etcd.Leads()
	}
	if nats != nil {
		status.Joined, status.Behind, status.Streams = nats.Joined(), nats.Behind(), nats.Streams()
	}
	return status
}

func (m *Machine) ask(ctx context.Context, machines ...Peer) []Answer {
	var own Record
	m.locked(func() { own = m.record })
	return m.client.ask(ctx, own, machines...)
}

// admit asks at the joiner's own address, so that a second machine under the same name cannot displace a member.
func (m *Machine) admit(ctx context.Context, from Peer) (any, error) {
	etcd, _ := m.Stores()
	if etcd == nil || !slices.Contains(m.others(), from) {
		return nil, errors.New("it cannot admit this machine")
	}
	return etcd.Admit(ctx, from.addr(etcdOffset), func() error {
		answer := m.ask(ctx, from)[0]
		if answer.Err == nil && answer.HasData {
			return fmt.Errorf("another machine runs as %s, and has its data", from)
		}
		return answer.Err
	})
}
