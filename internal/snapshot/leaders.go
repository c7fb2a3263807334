package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// NATS picks a new stream's leader at random, and a node that comes back leads none. A leader
// does more of the work, and its death stops its streams for an election. So roomd evens them out.

// handoverTimeout outlasts an election, which follows if the chosen node does not take over.
const handoverTimeout = 10 * time.Second

// maxLag is how many entries a copy may lack and yet be up to date. Under load NATS seldom calls any copy current.
const maxLag = 100

// placement is which node leads a stream, and which others could at once.
type placement struct {
	stream, leader string
	followers      []string
}

func placementOf(info *jetstream.StreamInfo) placement {
	p := placement{stream: info.Config.Name, followers: followers(info)}
	if info.Cluster != nil {
		p.leader = info.Cluster.Leader
	}
	return p
}

// followers names the other nodes whose copies are up to date.
func followers(info *jetstream.StreamInfo) (names []string) {
	if info.Cluster != nil {
		for _, replica := range info.Cluster.Replicas {
			if !replica.Offline && (replica.Current || replica.Active > 0 && replica.Active < time.Second && replica.Lag <= maxLag) {
				names = append(names, replica.Name)
			}
		}
	}
	return names
}

// nextHandover finds the change of leader that does most to even out the nodes, among
// the streams from an index on. It gives that stream's index, or no node if none would help.
func nextHandover(all []placement, from int) (index int, node string) {
	leads := map[string]int{}
	for _, p := range all {
		leads[p.leader]++
	}
	widest := 1
	for i, p := range all[from:] {
		for _, follower := range p.followers {
			if gap := leads[p.leader] - leads[follower]; gap > widest {
				widest, index, node = gap, from+i, follower
			}
		}
	}
	return index, node
}

func (s *Store) placements() (all []placement) {
	for _, t := range s.streamsThat(anyStream) {
		if stream := s.lastCheck(t.number).stream; stream != nil {
			all = append(all, placementOf(stream.CachedInfo()))
		}
	}
	return all
}

func (s *Store) handOver(ctx context.Context, stream, node string) error {
	ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	request, err := json.Marshal(map[string]any{"placement": map[string]string{"preferred": node}})
	if err != nil {
		return err
	}
	var reply struct{ Error *jetstream.APIError }
	msg, err := s.conn.RequestWithContext(ctx, "$JS.API.STREAM.LEADER.STEPDOWN."+stream, request)
	if err == nil {
		err = json.Unmarshal(msg.Data, &reply)
	}
	if err == nil && reply.Error != nil {
		err = reply.Error
	}
	if err == nil {
		err = s.awaitLeader(ctx, stream)
	}
	if err != nil {
		return fmt.Errorf("hand the JetStream stream %s over to %s: %w", stream, node, err)
	}
	return nil
}

// awaitLeader asks often, since a request that meets a change of leader gets no answer.
func (s *Store) awaitLeader(ctx context.Context, name string) error {
	for wait := range retry.Attempts(ctx) {
		asking, cancel := context.WithTimeout(ctx, suspectAfter)
		stream, err := s.js.Stream(asking, name)
		if cancel(); err == nil && placementOf(stream.CachedInfo()).leader != "" {
			return nil
		}
		wait()
	}
	return ctx.Err()
}

// spreadNew moves the leaders of streams that have no rooms yet, which costs nothing. SpreadLeaders finishes what it leaves.
func (s *Store) spreadNew(ctx context.Context, added []*jetstream.StreamInfo) {
	all := s.placements()
	from := len(all)
	for _, info := range added {
		all = append(all, placementOf(info))
	}
	for i, node := nextHandover(all, from); node != "" && s.handOver(ctx, all[i].stream, node) == nil; i, node = nextHandover(all, from) {
		all[i].leader, all[i].followers = node, nil
	}
}

// SpreadLeaders hands one stream to another node of NATS, if some node leads two
// more than another and every stream is well. One process calls it.
func (s *Logs) SpreadLeaders(ctx context.Context) {
	streams := s.streamsThat(anyStream)
	if s.store == nil || len(streams) == 1 || s.store.conn.ConnectedClusterName() == "" {
		return
	}
	var checks task.Group
	s.startChecks(ctx, &checks, streams)
	if checks.Wait(ctx); slices.ContainsFunc(streams, (*stream).suspect) {
		return
	}
	all := s.store.placements()
	if i, node := nextHandover(all, 0); node != "" {
		if err := s.store.handOver(ctx, all[i].stream, node); err != nil {
			s.findings.log.Warn("the streams' leaders stay uneven; trying again later", "error", err)
		} else {
			s.findings.log.Info("evened out the streams' leaders", "stream", all[i].stream, "from", all[i].leader, "to", node)
		}
	}
}
