package embedded

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// routePing finds a dead route within three of these. Until then its machine cannot come back.
	routePing = time.Second
	// routeHandshake bounds a route's TLS handshake, and each write to it.
	routeHandshake  = 5 * time.Second
	handOverTimeout = time.Second
)

// StartNATS starts a replica that syncs every write, and does not wait for the others. addr is a Unix socket.
func (r Replica) StartNATS(dir, addr string) (*NATS, error) {
	shortenElections()
	certificates, err := secure.Open(r.TLSDir, secure.Link)
	if err != nil {
		return nil, err
	}
	// NATS uses one configuration for both ends of a route.
	mutual := certificates.Client()
	mutual.GetConfigForClient = certificates.Server("nats").GetConfigForClient
	host, port, _ := net.SplitHostPort(r.Listen)
	options := natsOptions(dir, true)
	options.ServerName = r.Name
	// NATS opens no route until it has a port for clients. None uses this one, which asks for a certificate too.
	options.Host, options.Port, options.TLSConfig = "127.0.0.1", server.RANDOM_PORT, mutual
	options.Cluster = server.ClusterOpts{
		Name: "roomd", Host: host, Advertise: r.Addrs[r.Name], NoAdvertise: true, PoolSize: 1,
		TLSConfig: mutual, TLSTimeout: routeHandshake.Seconds(), PingInterval: routePing, MaxPingsOut: 2, WriteDeadline: routeHandshake,
	}
	if options.Cluster.Port, err = strconv.Atoi(port); err != nil {
		return nil, fmt.Errorf("start NATS on %s: %w", r.Listen, err)
	}
	// With its own among the routes, an empty replica expects three, so that two empty ones cannot elect a leader.
	for _, route := range r.Addrs {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: route})
	}
	n := &NATS{options: options, addr: addr}
	if err := n.start(); err != nil {
		return nil, fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	return n, nil
}

// StreamCopy is what one replica holds of a stream.
type StreamCopy struct {
	Name     string `json:"name"`
	Leads    bool   `json:"leads"`
	Last     uint64 `json:"last"`
	Messages uint64 `json:"messages"`
}

// Streams lists the copies on this replica, in order of name.
func (n *NATS) Streams() (copies []StreamCopy) {
	s := n.server.Load()
	account, err := s.JszAccount(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true})
	if err != nil {
		return nil // it has none yet, or is restarting
	}
	for _, stream := range account.Streams {
		leads := s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream.Name)
		copies = append(copies, StreamCopy{stream.Name, leads, stream.State.LastSeq, stream.State.Msgs})
	}
	slices.SortFunc(copies, func(a, b StreamCopy) int { return strings.Compare(a.Name, b.Name) })
	return copies
}

// Joined reports whether this replica is in touch with a majority, and knows which streams there are.
func (n *NATS) Joined() bool {
	return n.server.Load().Healthz(&server.HealthzOptions{JSMetaOnly: true}).Error == ""
}

// Behind is "" if this replica's copy of every stream is current, and else says which is not.
func (n *NATS) Behind() string { return n.server.Load().Healthz(&server.HealthzOptions{}).Error }

// HandOver passes the lead of each stream to another replica, so that no write waits for an election.
func (n *NATS) HandOver(ctx context.Context) {
	s := n.server.Load()
	ctx, cancel := context.WithTimeout(ctx, handOverTimeout)
	defer cancel()
	var led []string
	for _, stream := range n.Streams() {
		if stream.Leads {
			led = append(led, stream.Name)
			_ = s.JetStreamStepdownStream(server.DEFAULT_GLOBAL_ACCOUNT, stream.Name) // an election follows otherwise
		}
	}
	// The successor may need this replica's vote.
	leaderless := func(name string) bool { return !s.JetStreamIsStreamCurrent(server.DEFAULT_GLOBAL_ACCOUNT, name) }
	for len(led) > 0 && task.Sleep(ctx, replicaPoll) {
		led = slices.DeleteFunc(led, func(name string) bool { return !leaderless(name) })
	}
}
