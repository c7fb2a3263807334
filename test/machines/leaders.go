package machines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/roomd-dev/roomd/test/cluster"
)

// Peer is a row of `roomd peers`.
type Peer struct {
	Name, State, Detail    string
	EtcdLeader, Supervisor bool
	Streams                []string
}

// Peers lists the machines in order, as this one sees them.
func (m *Machine) Peers(ctx context.Context) (peers []Peer, _ error) {
	out, err := m.Run(ctx, "peers", "--json")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(out), &peers)
	slices.SortFunc(peers, func(a, b Peer) int { return strings.Compare(a.Name, b.Name) })
	return peers, err
}

// AwaitUp waits until any one machine may fail.
func (c *Cluster) AwaitUp(ctx context.Context) error {
	return cluster.Eventually(ctx, func() error {
		peers, err := c.Machines[0].Peers(ctx)
		for _, peer := range peers {
			if peer.State != "up" {
				return fmt.Errorf("%s is %s: %s", peer.Name, peer.State, peer.Detail)
			}
		}
		return err
	})
}

// Supervisor waits until a router supervises, and returns its machine.
func (c *Cluster) Supervisor(ctx context.Context) (m *Machine, _ error) {
	err := cluster.Eventually(ctx, func() error {
		peers, err := c.Machines[0].Peers(ctx)
		if i := slices.IndexFunc(peers, func(p Peer) bool { return p.Supervisor }); i >= 0 {
			m = c.Machines[i]
			return nil
		}
		return errors.Join(errors.New("no router supervises"), err)
	})
	return m, err
}

// LeadEtcd makes the machine etcd's leader.
func (m *Machine) LeadEtcd(ctx context.Context) error {
	own, err := m.Etcd()
	if err != nil {
		return err
	}
	defer own.Close()
	return cluster.Eventually(ctx, func() error {
		status, err := own.Status(ctx, own.Endpoints()[0])
		if err != nil || status.Leader == status.Header.MemberId {
			return err
		}
		for _, other := range m.cluster.Machines {
			if etcd, err := other.Etcd(); err == nil {
				_, _ = etcd.MoveLeader(ctx, status.Header.MemberId) // all but the leader refuse
				_ = etcd.Close()
			}
		}
		return fmt.Errorf("%s does not lead etcd", m.Name)
	})
}

// LeadStreams makes the machine the leader of every stream.
func (m *Machine) LeadStreams(ctx context.Context) error {
	conn, err := m.NATS()
	if err != nil {
		return err
	}
	defer conn.Close()
	placement := fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, conn.ConnectedServerName())
	return cluster.Eventually(ctx, func() error {
		peers, err := m.Peers(ctx)
		for _, peer := range peers {
			for _, stream := range peer.Streams {
				if peer.Name != m.Name {
					err = errors.Join(err, fmt.Errorf("%s leads %s", peer.Name, stream), conn.PublishRequest("$JS.API.STREAM.LEADER.STEPDOWN."+stream, nats.NewInbox(), placement))
				}
			}
		}
		// A stream between leaders is on no list.
		return errors.Join(err, m.cluster.AwaitUp(ctx))
	})
}

// Etcd connects to the machine's etcd. The caller closes it.
func (m *Machine) Etcd() (*clientv3.Client, error) {
	file, err := m.File()
	if err != nil {
		return nil, err
	}
	return clientv3.New(clientv3.Config{Endpoints: file.Etcd, Logger: zap.NewNop()})
}

// NATS connects to the machine's NATS. The caller closes it.
func (m *Machine) NATS() (*nats.Conn, error) {
	file, err := m.File()
	if err != nil {
		return nil, err
	}
	quiet := nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}) // or else it prints each, when the machine fails
	return nats.Connect("", quiet, nats.SetCustomDialer(socket(strings.TrimPrefix(file.NATS[0], "unix://"))), nats.SkipHostLookup())
}

// socket dials one Unix socket, whatever it is asked for.
type socket string

func (s socket) Dial(string, string) (net.Conn, error) { return net.Dial("unix", string(s)) }
