package embedded

import "github.com/nats-io/nats-server/v2/server"

const (
	// leastLag is more entries than are in flight to a replica that keeps up.
	leastLag = 16
	// stuckChecks is how many checks in a row must find that a replica gains no ground.
	stuckChecks = 2
)

type follower struct{ stream, name string }

type lag struct {
	entries uint64
	checks  int
}

// helpStragglers takes a snapshot of each stream that this replica leads, and that has a follower which answers and gains no ground.
//
// A leader that was cut off comes back with entries that no other has. NATS drops those one at a time, about one a second,
// and until it has dropped them all the stream has only two copies. After a snapshot, the follower is sent that instead.
func (n *NATS) helpStragglers() {
	s, before := n.server.Load(), n.lags
	n.lags = map[follower]lag{}
	account, err := s.JszAccount(&server.JSzOptions{Account: server.DEFAULT_GLOBAL_ACCOUNT, Streams: true, StreamLeaderOnly: true})
	if err != nil {
		return // it has no stream yet
	}
	for _, stream := range account.Streams {
		if stream.Cluster == nil || !s.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream.Name) {
			continue
		}
		for _, peer := range stream.Cluster.Replicas {
			if peer.Offline || peer.Active == 0 || peer.Active > natsLostQuorum || peer.Lag < leastLag {
				continue
			}
			f, now := follower{stream.Name, peer.Name}, lag{entries: peer.Lag}
			if last, lagged := before[f]; lagged && now.entries >= last.entries {
				now.checks = last.checks + 1
			}
			// It fails while entries are being sent, and the next check tries again.
			if now.checks < stuckChecks || s.JetStreamSnapshotStream(server.DEFAULT_GLOBAL_ACCOUNT, stream.Name) != nil {
				n.lags[f] = now
			}
		}
	}
}
