package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/roomd-dev/roomd/internal/base/secure"
)

const (
	// maxPayload leaves room for a snapshot of the largest state.
	maxPayload = 8 << 20
	// Without a limit of its own, JetStream refuses to set aside space for events on a nearly full disk.
	maxStore = 1 << 40
	// compactEvery is NATS's sync interval, at which it also drops replaced snapshots from its files.
	compactEvery = 20 * time.Second
)

// syncsAlways is metadata that marks a server as syncing every write, which clients cannot query otherwise.
var syncsAlways = map[string]string{"roomd_sync": "always"}

// NATS is a running NATS server with JetStream.
type NATS struct {
	options *server.Options
	server  atomic.Pointer[server.Server] // Repair replaces it
	socket  *socket                       // nil unless addr names one, and it is running
	log     serverLog
	addr    string
	lags    map[follower]lag // only Repair uses it
}

// StartNATS starts NATS with its streams in dir, and returns once it serves.
// addr is on loopback, or a Unix socket. An empty one, or port 0, picks a free port.
func StartNATS(dir, addr string) (*NATS, error) { return startNATS(dir, addr, nil, false) }

// StartSyncedNATS is StartNATS for a server that syncs every write to disk.
func StartSyncedNATS(dir, addr string) (*NATS, error) { return startNATS(dir, addr, nil, true) }

func natsOptions(dir string, synced bool) *server.Options {
	options := &server.Options{
		ServerName:        "roomd",
		JetStreamMaxStore: maxStore,
		JetStream:         true,
		StoreDir:          dir,
		MaxPayload:        maxPayload,
		NoSigs:            true,
		SyncAlways:        synced,
	}
	if synced {
		options.Metadata, options.SyncInterval = syncsAlways, compactEvery
	}
	return options
}

func startNATS(dir, addr string, guard *Guard, synced bool) (*NATS, error) {
	options := natsOptions(dir, synced)
	if _, options.DontListen = secure.Socket(addr); !options.DontListen {
		listen, err := Loopback(addr)
		if err != nil {
			return nil, fmt.Errorf("start NATS: %w", err)
		}
		options.Host, options.Port = listen.Addr().String(), cmp.Or(int(listen.Port()), server.RANDOM_PORT)
	}
	if err := guard.configureNATS(options); err != nil {
		return nil, fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	n := &NATS{options: options, addr: addr}
	if err := n.start(); err != nil {
		return nil, fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	if !options.DontListen {
		n.addr = n.server.Load().Addr().String()
		options.Port = n.server.Load().Addr().(*net.TCPAddr).Port // for a restart
	}
	return n, nil
}

func (n *NATS) start() error {
	if err := prepareNATS(n.options.StoreDir); err != nil {
		return err
	}
	s, err := server.NewServer(n.options.Clone())
	if err != nil {
		return err
	}
	n.server.Store(s)
	n.log = serverLog{fatal: make(chan string, 1), broken: make(chan string, 1)}
	s.SetLogger(n.log, false, false)
	s.Start()
	for deadline := time.Now().Add(startTimeout); len(n.log.fatal) == 0 && !s.ReadyForConnections(50*time.Millisecond); {
		if time.Now().After(deadline) {
			n.log.Fatalf("not ready after %s", startTimeout)
		}
	}
	if len(n.log.fatal) > 0 {
		n.Close()
		return errors.New(<-n.log.fatal)
	}
	if path, ok := secure.Socket(n.addr); ok {
		if n.socket, err = serveSocket(path, s); err != nil {
			n.Close()
		}
	}
	return err
}

// Addr is the address that clients dial.
func (n *NATS) Addr() string { return n.addr }

// Close stops NATS and cuts its clients off. It may be called again.
func (n *NATS) Close() {
	n.server.Load().Shutdown()
	n.server.Load().WaitForShutdown()
	if n.socket != nil {
		n.socket.close()
		n.socket = nil
	}
}

// serverLog keeps the first fatal message and the first failed write, which the server
// reports in no other way, and drops the rest of its log.
type serverLog struct{ fatal, broken chan string }

func keepFirst(messages chan string, message string) {
	select {
	case messages <- message:
	default:
	}
}

func (l serverLog) Fatalf(format string, args ...any) {
	keepFirst(l.fatal, fmt.Sprintf(format, args...))
}

func (l serverLog) Errorf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); strings.Contains(strings.ToLower(message), "critical write error") {
		keepFirst(l.broken, message)
	}
}

// Warnf fails a start that would leave out a stream whose files cannot be opened. Routers would take it for lost.
func (l serverLog) Warnf(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); strings.Contains(message, "Error recreating stream") {
		keepFirst(l.fatal, strings.TrimSpace(message))
	}
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}
