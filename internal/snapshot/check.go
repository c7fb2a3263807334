package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
)

const (
	// recheckAfter is how long callers reuse the result of a failed check.
	recheckAfter = 100 * time.Millisecond
	// fullFor is how long one refused write shows that the store is full. Writers try again sooner.
	fullFor = 2 * time.Second
)

// unusedSubject is a subject that no room has, since no id is this short.
func unusedSubject(n logstream.Number) string { return n.Prefix() + "-" }

// checkResult is what a check found.
type checkResult struct {
	connNumber uint64
	at         time.Time
	// stream is nil if the store may not be used, and then err is the reason.
	stream jetstream.Stream
	err    error
}

// connNumber numbers the connections that the client has made. Each may be to another store.
func (s *Store) connNumber() uint64 { return s.conn.Stats().Reconnects + 1 }

// lastCheck is what the last check of a stream found. It is empty before the first.
func (s *Store) lastCheck(n logstream.Number) *checkResult {
	if v := s.lastChecks[n].Load(); v != nil {
		return v
	}
	return new(checkResult)
}

// checked returns a stream of logs, once a check on this very connection has passed it.
func (s *Store) checked(ctx context.Context, n logstream.Number) (jetstream.Stream, error) {
	v := s.lastCheck(n)
	if v.connNumber != s.connNumber() || v.stream == nil && time.Since(v.at) > recheckAfter {
		err := s.check(ctx, n)
		if v = s.lastCheck(n); v.connNumber != s.connNumber() {
			return nil, errors.Join(err, nats.ErrConnectionReconnecting)
		}
	}
	return v.stream, v.err
}

// anyChecked is checked for the first stream that is well. Any one shows that this NATS is the cluster's.
func (s *Store) anyChecked(ctx context.Context) (jetstream.Stream, error) {
	for n := range logstream.UpTo(s.Streams()) {
		if t := s.stream(n); !t.failedCheck() && t.problem() == nil {
			return s.checked(ctx, n)
		}
	}
	return s.checked(ctx, logstream.First)
}

// check verifies all that must hold for a stream of logs to be used. Concurrent callers share one run.
func (s *Store) check(ctx context.Context, n logstream.Number) error {
	done := s.checks.DoChan(n.Name(), func() (any, error) {
		connNumber, was, t := s.connNumber(), s.lastCheck(n), s.stream(n)
		fresh := was.connNumber != connNumber || was.stream == nil
		stream, err := s.inspect(context.WithoutCancel(ctx), n, fresh)
		// A request that gets no answer does not invalidate an earlier check that passed.
		if fresh || err == nil || codeOf(err) != "" {
			next := &checkResult{connNumber: connNumber, at: time.Now(), stream: stream}
			if stream == nil {
				next.err = err
			}
			s.lastChecks[n].Store(next)
		}
		overdue := t.unansweredFor(sickAfter) || time.Since(*s.reached.Load()) >= attemptTimeout
		switch code := codeOf(err); {
		case errors.Is(err, errStoreFull):
			t.findings.note("logs", nil) // that is no one stream's problem
		case err != nil && code == "" && was.connNumber != 0 && overdue:
			t.findings.note("logs", unanswered(err))
		case was.connNumber != 0 || code != Unsupported && code != BadSetting: // Open returns these two as its error
			t.findings.note("logs", err)
		}
		return nil, err
	})
	select {
	case result := <-done:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func unanswered(err error) error {
	if errors.Is(err, errNoLeader) {
		return problemf(Unreachable, "%v: most of the nodes that hold its copies must be up", err)
	}
	if errors.Is(err, nats.ErrNoResponders) || hasCode(err, errNotEnabled, errNotEnabledForAccount, errClusterNotAvailable) {
		return problemf(Unreachable, "NATS answers, but JetStream does not (%v): if the log of NATS says \"out of resources\", "+
			"the cause is a disk full, so free space and restart NATS", err)
	}
	return problemf(Unreachable, "NATS does not answer: %v", err)
}

// inspect returns the stream if it may be used, which a full one may.
func (s *Store) inspect(ctx context.Context, n logstream.Number, fresh bool) (jetstream.Stream, error) {
	version, payload := s.conn.ConnectedServerVersion(), s.conn.MaxPayload()
	if version == "" {
		return nil, nats.ErrConnectionReconnecting
	}
	if err := checkServer(version, payload); err != nil {
		return nil, err
	}
	if fresh {
		if err := s.ledger.refresh(ctx, time.Now()); err != nil {
			return nil, err
		}
	}
	// Read the ledger before querying the stream, or a write in between would look like a loss.
	before := s.ledger.state(n)
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	stream, err := s.openLogs(ctx, n, before)
	if err != nil {
		return nil, err
	}
	if stream, err = s.repaired(ctx, stream); err != nil {
		return nil, err
	}
	if err := s.auditWrites(ctx, n, stream, before, fresh); err != nil {
		return nil, err
	}
	err = writeError(ctx, stream, unusedSubject(n))
	if at := s.fullAt.Load(); at != nil && time.Since(*at) < fullFor {
		err = cmp.Or(err, errStoreFull)
	} else {
		s.findings.note("space", nil)
	}
	return stream, err
}

// openLogs finds one of this cluster's streams of logs. It creates only the first, and only for a new cluster.
func (s *Store) openLogs(ctx context.Context, n logstream.Number, before ledgerState) (jetstream.Stream, error) {
	name := n.Name()
	if s.ledger.registry != nil && before.Ledger == nil {
		return nil, fmt.Errorf("etcd's ledger does not name the JetStream stream %s", name)
	}
	open := func(ctx context.Context) (jetstream.Stream, error) { return s.js.Stream(ctx, name) }
	stream, err := withinTerm(ctx, s, name, open)
	if errors.Is(err, errNewLeader) {
		stream, err = open(ctx)
	}
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if before.GetIdentity() != "" || before.hadRooms || max(n, s.Streams()) > logstream.First {
			return nil, s.wrongStore("it has no stream " + name)
		}
		stream, err = s.create(ctx, jetstream.StreamConfig{Name: name})
	}
	if err != nil {
		return nil, fmt.Errorf("open the JetStream stream %s: %w", name, err)
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, fmt.Errorf("the JetStream stream %s %w", name, errNoLeader)
	}
	if err := checkFixedSettings(info.Config); err != nil {
		return nil, err
	}
	if before.GetIdentity() == "" && before.hadRooms && info.State.LastSeq == 0 {
		return nil, s.wrongStore("nothing was ever written to its stream " + name)
	}
	ours, err := s.ledger.register(ctx, n, identity(info), info.State.LastSeq)
	if err == nil && ours != identity(info) {
		err = s.wrongStore(fmt.Sprintf("its stream %s was made at %s, and this cluster's at %s", name, identity(info), ours))
	}
	return stream, err
}

var errNoLeader = errors.New("has no leader")

func (s *Store) wrongStore(sign string) error {
	doubt := ""
	if s.Streams() > logstream.First {
		doubt = ", or has lost a stream"
	}
	return problemf(WrongStore, "the NATS at %s is not the one that this cluster wrote to%s: %s. Rooms wait until its data is back. "+
		"If that is gone for good, run `roomd recover --accept-loss`", redacted(s.options.Addrs), doubt, sign)
}

var errStoreFull = problemf(DiskFull, "disk full: JetStream has used all the space that NATS allows it: "+
	"raise max_file_store or the account's limit, or lower --event-mib")

// noteRefusal takes the outcome of a write.
func (s *Store) noteRefusal(err error) error {
	if !hasCode(err, errAccountResources, errInsufficientResources, errStorageResources) {
		return err
	}
	s.fullAt.Store(new(time.Now()))
	s.findings.note("space", errStoreFull)
	return errStoreFull
}

// writeError asks whether the disk has refused one of a stream's writes. NATS
// then leaves every write unanswered until it restarts, and gives the cause only
// in reply to a purge. In a replicated stream that node steps down instead.
func writeError(ctx context.Context, stream jetstream.Stream, unused string) error {
	if config := stream.CachedInfo().Config; config.Replicas > 1 || config.DenyPurge {
		return nil
	}
	err := stream.Purge(ctx, jetstream.WithPurgeSubject(unused))
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case !refused || refusal.ErrorCode != errStreamGeneral:
		return nil
	case outOfSpace(refusal.Description):
		return problemf(DiskFull, "disk full: NATS cannot write (%s). Free space; NATS writes again once it has restarted, "+
			"which `roomd serve` and `roomd dev` do for you", refusal.Description)
	}
	return problemf(Unreachable, "NATS cannot write to its disk (%s): repair that, and restart NATS", refusal.Description)
}

func outOfSpace(text string) bool {
	return strings.Contains(text, "no space left") || strings.Contains(text, "quota exceeded") || strings.Contains(text, "not enough space")
}

// Codes of JetStream's errors.
const (
	errAccountResources      jetstream.ErrorCode = 10002
	errNoPeers               jetstream.ErrorCode = 10005
	errClusterNotAvailable   jetstream.ErrorCode = 10008
	errInsufficientResources jetstream.ErrorCode = 10023
	errStorageResources      jetstream.ErrorCode = 10047
	errStreamGeneral         jetstream.ErrorCode = 10051
	errInvalidConfig         jetstream.ErrorCode = 10052
	errUpdateRefused         jetstream.ErrorCode = 10069
	errMaxBytesRequired      jetstream.ErrorCode = 10113
	errNotClustered          jetstream.ErrorCode = 10074

	errNotEnabled           = jetstream.JSErrCodeJetStreamNotEnabled
	errNotEnabledForAccount = jetstream.JSErrCodeJetStreamNotEnabledForAccount
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}
