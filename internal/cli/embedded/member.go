package embedded

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"go.etcd.io/etcd/server/v3/embed"
)

// Member is one node of a replicated store, for a process that runs nothing
// else. It logs to standard error, and ends with its process.
type Member struct {
	Name, Dir string
	// Client and Peer are the loopback addresses that it listens on.
	Client, Peer string
	// Peers holds the address at which the others reach each member, this one
	// included, by name. That may be a proxy's.
	Peers map[string]string
}

// StartEtcd starts the member as an etcd node with stock timers, and does not
// wait for a quorum. leads reports whether it takes itself for the leader.
func (m Member) StartEtcd() (leads func() bool, err error) {
	for _, addr := range []string{m.Client, m.Peer} {
		if _, err := Loopback(addr); err != nil {
			return nil, fmt.Errorf("start %s: %w", m.Name, err)
		}
	}
	config, stock := etcdConfig(m.Dir, m.Client), embed.NewConfig()
	config.Name, config.TickMs, config.ElectionMs = m.Name, stock.TickMs, stock.ElectionMs
	config.LogLevel = "error"
	config.ListenPeerUrls = []url.URL{{Scheme: "http", Host: m.Peer}}
	config.AdvertisePeerUrls = []url.URL{{Scheme: "http", Host: m.Peers[m.Name]}}
	var members []string
	for name, addr := range m.Peers {
		members = append(members, name+"=http://"+addr)
	}
	config.InitialCluster = strings.Join(members, ",")
	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", m.Name, err)
	}
	return func() bool { return etcd.Server.Leader() == etcd.Server.MemberID() }, nil
}

// StartNATS starts the member as a JetStream node that syncs every write, and
// does not wait for a quorum. It advertises no other node to clients. leads reports
// whether it takes itself for the leader of a stream.
func (m Member) StartNATS() (leads func(stream string) bool, err error) {
	client, err := Loopback(m.Client)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", m.Name, err)
	}
	peer, err := Loopback(m.Peer)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", m.Name, err)
	}
	options := &server.Options{
		ServerName: m.Name, Host: client.Addr().String(), Port: int(client.Port()), MaxPayload: maxPayload, NoSigs: true,
		JetStream: true, JetStreamMaxStore: maxStore, StoreDir: m.Dir, SyncAlways: true, Metadata: syncsAlways, Logtime: true,
		Cluster: server.ClusterOpts{
			Name: "roomd", Host: peer.Addr().String(), Port: int(peer.Port()), Advertise: m.Peers[m.Name], NoAdvertise: true,
		},
	}
	for name, addr := range m.Peers {
		if name != m.Name {
			options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: addr})
		}
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", m.Name, err)
	}
	s.ConfigureLogger()
	s.Start()
	return func(stream string) bool { return s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) }, nil
}
