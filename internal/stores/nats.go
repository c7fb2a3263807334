package stores

import (
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	// maxPayload leaves room for a snapshot of the largest state.
	maxPayload = 8 << 20
	// Without a limit of its own, JetStream refuses to set aside space for events on a nearly full disk.
	maxStore = 1 << 40
)

// NATS is a running NATS server with JetStream.
type NATS struct {
	server *server.Server
	addr   string
}

// StartNATS starts NATS with its streams in dir, and returns once it serves.
// An empty addr, or port 0, picks a free port.
func StartNATS(dir, addr string) (*NATS, error) { return startNATS(dir, addr, nil, false) }

// StartSyncedNATS is StartNATS for a server that syncs every write to disk.
func StartSyncedNATS(dir, addr string) (*NATS, error) { return startNATS(dir, addr, nil, true) }

func startNATS(dir, addr string, guard *Guard, synced bool) (*NATS, error) {
	listen, err := Loopback(addr)
	if err != nil {
		return nil, fmt.Errorf("start NATS: %w", err)
	}
	options := &server.Options{
		ServerName:        "roomd",
		Host:              listen.Addr().String(),
		Port:              int(listen.Port()),
		JetStreamMaxStore: maxStore,
		JetStream:         true,
		StoreDir:          dir,
		MaxPayload:        maxPayload,
		NoSigs:            true,
		SyncAlways:        synced,
	}
	if options.Port == 0 {
		options.Port = server.RANDOM_PORT
	}
	if err := guard.configureNATS(options); err != nil {
		return nil, fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	fatal := make(fatalLog, 1)
	s.SetLogger(fatal, false, false)
	s.Start()
	n := &NATS{server: s}
	for deadline := time.Now().Add(startTimeout); len(fatal) == 0 && !s.ReadyForConnections(50*time.Millisecond); {
		if time.Now().After(deadline) {
			fatal.Fatalf("not ready after %s", startTimeout)
		}
	}
	if len(fatal) > 0 {
		n.Close()
		return nil, fmt.Errorf("start NATS in %s: %s", dir, <-fatal)
	}
	n.addr = s.Addr().String()
	return n, nil
}

// Addr is the host:port that clients dial.
func (n *NATS) Addr() string { return n.addr }

// Close stops NATS and cuts its clients off. It may be called again.
func (n *NATS) Close() {
	n.server.Shutdown()
	n.server.WaitForShutdown()
}

// fatalLog keeps the first fatal message, which is the only way that the
// server says why it did not start, and drops the rest of its log.
type fatalLog chan string

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Sprintf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
