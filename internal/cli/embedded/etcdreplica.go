package embedded

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/membership"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	// A follower that hears nothing for electionMs to twice that starts an election.
	tickMs, electionMs = 50, 500
	// proposalTimeout bounds one try at a write, which etcd may drop during an election.
	proposalTimeout = 2 * time.Second
	replicaPoll     = 50 * time.Millisecond
)

// ErrReplaced means that the cluster has given a replica's place to another.
var ErrReplaced = errors.New("the other machines have replaced this one")

// Replica is one machine's part of a replicated store.
type Replica struct {
	Name string
	// Listen is where it listens for the others.
	Listen string
	// Addrs holds the address of each replica, this one included, by name.
	Addrs map[string]string
	// TLSDir is a secure.Folder for links, whose authority signs for this cluster only.
	TLSDir string
}

func peerURL(addr string) url.URL { return url.URL{Scheme: "https", Host: addr} }

// HasEtcd reports whether an etcd has ever served from dir.
func HasEtcd(dir string) bool {
	return exists(filepath.Join(dir, "member")) && !exists(filepath.Join(dir, firstStart))
}

// FoundEtcd makes the lone etcd in dir, which may be new, the first replica of a cluster. It still works alone.
func (r Replica) FoundEtcd(ctx context.Context, dir, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	e := &Etcd{dir: dir}
	if err := e.start(ctx, addr, func(config *embed.Config) { config.SnapshotCount = 1 }); err != nil {
		return err
	}
	defer e.Close()
	s, own := e.server.Server, peerURL(r.Addrs[r.Name])
	_, err := s.UpdateMember(ctx, membership.Member{ID: s.MemberID(), RaftAttributes: membership.RaftAttributes{PeerURLs: []string{own.String()}}})
	// These entries cause a snapshot. A replica that replayed the log instead would dial the address that this one had alone.
	for i := 0; i < 3 && err == nil; i++ {
		_, err = s.DeleteRange(ctx, &pb.DeleteRangeRequest{Key: []byte(sharedRoot)})
	}
	if err != nil {
		return fmt.Errorf("give etcd in %s its address: %w", dir, err)
	}
	return nil
}

// StartEtcd starts a replica, and returns once it serves and votes, which needs a majority. If dir
// is empty, another replica must have admitted this one, and members is what Admit returned.
func (r Replica) StartEtcd(ctx context.Context, dir, addr string, members []string) (*Etcd, error) {
	e := &Etcd{dir: dir, replicated: true}
	err := e.start(ctx, addr, func(config *embed.Config) { r.configureEtcd(config, members) })
	if errors.Is(err, errOvertaken) {
		if err = keepEtcd(dir); err == nil {
			return r.StartEtcd(ctx, dir, addr, nil)
		}
	}
	if errors.Is(err, errStoppedStarting) {
		return nil, ErrReplaced // nothing else stops a replica without ending the process
	} else if err != nil {
		return nil, err
	}
	for s := e.server.Server; s.IsLearner(); {
		try, cancel := context.WithTimeout(ctx, proposalTimeout)
		_, err := s.PromoteMember(try, uint64(s.MemberID()))
		cancel()
		if !task.Sleep(ctx, replicaPoll) {
			e.Close()
			return nil, fmt.Errorf("give this machine's etcd a vote: %w", errors.Join(err, ctx.Err()))
		}
	}
	return e, nil
}

var errOvertaken = errors.New("a snapshot overtook its announcement")

// watchJoin reports a new replica that is quicker to restart than to wait for. etcd serves once it has applied its own
// announcement. If that comes inside the leader's snapshot, as is usual, etcd misses it, and announces itself again after 6 s.
func (e *Etcd) watchJoin(ctx context.Context, overtaken chan<- struct{}) {
	s := e.server.Server
	for task.Sleep(ctx, replicaPoll) {
		if own := s.Cluster().Member(s.MemberID()); own != nil && len(own.ClientURLs) > 0 && task.Sleep(ctx, replicaPoll) {
			close(overtaken)
			return
		}
	}
}

func (r Replica) configureEtcd(config *embed.Config, members []string) {
	config.Name, config.ClusterState = r.Name, embed.ClusterStateFlagExisting
	config.TickMs, config.ElectionMs, config.PreVote = tickMs, electionMs, true
	config.SnapshotCatchUpEntries = config.SnapshotCount
	// That check waits for connections to be 5 s old. Admit adds no voter, and removes only one that is gone.
	config.StrictReconfigCheck = false
	config.ListenPeerUrls, config.AdvertisePeerUrls = []url.URL{peerURL(r.Listen)}, []url.URL{peerURL(r.Addrs[r.Name])}
	var initial []string
	for name, addr := range r.Addrs {
		if u := peerURL(addr); name == r.Name || slices.Contains(members, u.String()) {
			initial = append(initial, name+"="+u.String())
		}
	}
	config.InitialCluster = strings.Join(initial, ",")
	config.TlsMinVersion = "TLS1.3"
	config.PeerTLSInfo = transport.TLSInfo{
		CertFile: filepath.Join(r.TLSDir, secure.CertFile), KeyFile: filepath.Join(r.TLSDir, secure.KeyFile), TrustedCAFile: filepath.Join(r.TLSDir, secure.CAFile),
		// A certificate shows that its holder is of this cluster, and names no address.
		ClientCertAuth: true, ServerName: secure.LinkName, SkipClientSANVerify: true, MinVersion: tls.VersionTLS13,
	}
}

// Admit lets an empty replica at addr join, at first with no vote, and returns the members. Any
// earlier replica at addr has forgotten what it voted for, and so is removed, once confirmEmpty agrees.
func (e *Etcd) Admit(ctx context.Context, addr string, confirmEmpty func() error) (members []string, _ error) {
	s, u := e.server.Server, peerURL(addr)
	e.admitting.Lock()
	defer e.admitting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 2*proposalTimeout)
	defer cancel()
	if _, err := s.Range(ctx, &pb.RangeRequest{Key: []byte(sharedRoot)}); err != nil { // to be current
		return nil, fmt.Errorf("read the members of etcd: %w", err)
	}
	// Read first, so that a request that was held up cannot remove a replica that has joined since.
	before := s.Cluster().Members()
	// etcd would log the change and then refuse it. A replica that replays such an entry dials that member for ever.
	if slices.ContainsFunc(before, func(m *membership.Member) bool { return m.IsLearner && !slices.Contains(m.PeerURLs, u.String()) }) {
		return nil, errors.New("another machine is joining")
	}
	if err := confirmEmpty(); err != nil {
		return nil, err
	}
	for _, old := range before {
		if slices.Contains(old.PeerURLs, u.String()) {
			if _, err := s.RemoveMember(ctx, uint64(old.ID)); err != nil {
				return nil, fmt.Errorf("remove the old member of etcd: %w", err)
			}
		}
	}
	// A member's id is a hash that includes the second of this time, and may never be used again.
	unique := time.Unix(time.Now().UnixNano(), 0)
	after, err := s.AddMember(ctx, *membership.NewMemberAsLearner("", types.URLs{u}, "", &unique))
	if err != nil {
		return nil, fmt.Errorf("add a member to etcd: %w", err)
	}
	for _, member := range after {
		members = append(members, member.PeerURLs...)
	}
	return members, nil
}

// Leads reports whether this replica takes itself for the leader.
func (e *Etcd) Leads() bool { return e.server.Server.Leader() == e.server.Server.MemberID() }

// HasLeader reports whether this replica knows of a leader.
func (e *Etcd) HasLeader() bool { return e.server.Server.Lead() != 0 }

// HandOver passes the lead, if this replica has it, to the one at addr.
func (e *Etcd) HandOver(ctx context.Context, addr string) {
	s, u := e.server.Server, peerURL(addr)
	ctx, cancel := context.WithTimeout(ctx, proposalTimeout)
	defer cancel()
	for _, member := range s.Cluster().Members() {
		if e.Leads() && slices.Contains(member.PeerURLs, u.String()) {
			_ = s.MoveLeader(ctx, s.Lead(), uint64(member.ID)) // an election follows otherwise
		}
	}
}
