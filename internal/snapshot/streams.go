package snapshot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// createAtOnce is how many streams a raise creates side by side.
const createAtOnce = 8

var (
	// ErrCannotRaise is a refusal that another try will not change.
	ErrCannotRaise = errors.New("cannot raise the number of streams")
	// ErrNoStream means that NATS lacks a stream of logs.
	ErrNoStream = errors.New("NATS has no such stream")
)

// countStreams learns how many streams the cluster has: from the ledger, or with none from NATS.
func (s *Store) countStreams(ctx context.Context) error {
	if s.ledger.registry != nil {
		return s.ledger.update(ctx, func(*clusterpb.Ledger) {})
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	names := s.js.StreamNames(ctx, jetstream.WithStreamListSubject(logstream.Subjects))
	for name := range names.Name() {
		if n, ok := logstream.Named(name); ok {
			s.ledger.found(n)
		}
	}
	if err := names.Err(); err != nil {
		return fmt.Errorf("list the JetStream streams: %w", err)
	}
	return nil
}

// Raise gives the cluster so many streams of logs. They take rooms only once the
// ledger names them, which is the last step, so after an error it may be called again.
func (s *Store) Raise(ctx context.Context, count logstream.Number) error {
	if count < logstream.First || count > logstream.Max {
		return fmt.Errorf("%w to %d: give 1 to %d", ErrCannotRaise, count, logstream.Max)
	}
	if err := s.countStreams(ctx); err != nil {
		return err
	}
	has := s.Streams()
	if count < has {
		return fmt.Errorf("%w to %d: the cluster has %d, and since a log never moves, the number is never lowered", ErrCannotRaise, count, has)
	} else if count == has {
		return nil
	}
	if err := s.checkReleases(ctx); err != nil {
		return err
	}
	added := make([]*jetstream.StreamInfo, count-has)
	group, creating := errgroup.WithContext(ctx)
	group.SetLimit(createAtOnce)
	for i := range added {
		group.Go(func() (err error) {
			added[i], err = s.createAnother(creating, has+1+logstream.Number(i))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.spreadNew(ctx, added)
	if err := s.ledger.extend(ctx, has, added); err != nil {
		return err
	}
	s.options.Log.Info("raised the number of streams", "from", has, "to", count)
	return nil
}

// checkReleases refuses while a process runs that would look for every log in the
// first stream. None can start later, since it cannot read a ledger of several.
func (s *Store) checkReleases(ctx context.Context) error {
	if s.ledger.registry == nil {
		return nil
	}
	outdated, err := s.ledger.registry.OneStreamOnly(ctx)
	if len(outdated) > 0 {
		return fmt.Errorf("%w while these run a release that knows only one: %s: upgrade or stop them first", ErrCannotRaise, strings.Join(outdated, ", "))
	}
	return err
}

// logsConfig is how a stream of logs that is well is set up now.
func (s *Store) logsConfig(ctx context.Context) (jetstream.StreamConfig, error) {
	stream, err := s.anyChecked(ctx)
	if err == nil {
		stream, err = s.js.Stream(ctx, stream.CachedInfo().Config.Name)
	}
	if err != nil {
		return jetstream.StreamConfig{}, err
	}
	return stream.CachedInfo().Config, nil
}

// createAnother makes a stream with the settings and copies of those that the cluster has, unless it exists.
func (s *Store) createAnother(ctx context.Context, n logstream.Number) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	config, err := s.logsConfig(ctx)
	if err != nil {
		return nil, err
	}
	config.Name = n.Name()
	delete(config.Metadata, identityKey)
	repair(&config)
	stream, err := s.js.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		stream, err = s.js.Stream(ctx, config.Name)
	}
	if err == nil {
		err = checkFixedSettings(stream.CachedInfo().Config)
	}
	if err == nil {
		stream, err = s.repaired(ctx, stream)
	}
	if err != nil {
		return nil, fmt.Errorf("create the JetStream stream %s: %w", config.Name, err)
	}
	return stream.CachedInfo(), nil
}

// Position is which stream has a name, and how far it has got.
type Position struct {
	Identity string
	Last     uint64
}

// Position describes a stream, for a store that has no registry. Its errors include ErrNoStream.
func (s *Store) Position(ctx context.Context, n logstream.Number) (Position, error) {
	err := s.check(ctx, n)
	if codeOf(err) == WrongStore {
		err = fmt.Errorf("%w: %s", ErrNoStream, n.Name())
	}
	if err != nil {
		return Position{}, err
	}
	stream, err := s.checked(ctx, n)
	if err != nil {
		return Position{}, err
	}
	return Position{identity(stream.CachedInfo()), stream.CachedInfo().State.LastSeq}, nil
}

// MakeAnew puts an empty stream in the place of one that is gone. No router or host uses it until the ledger names it.
func (s *Store) MakeAnew(ctx context.Context, n logstream.Number) (Position, error) {
	info, err := s.createAnother(ctx, n)
	if err != nil {
		return Position{}, err
	}
	s.ledger.found(n)
	return Position{identity(info), info.State.LastSeq}, nil
}

// Describe checks on every stream, and describes each but for its rooms.
func (s *Store) Describe(ctx context.Context) []*roomdv1.LogStream {
	_ = s.countStreams(ctx) // without etcd the number cannot have changed
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	streams := s.streamsThat(anyStream)
	described := make([]*roomdv1.LogStream, len(streams))
	var checks sync.WaitGroup
	for i, t := range streams {
		checks.Go(func() {
			err := s.check(ctx, t.number)
			described[i] = &roomdv1.LogStream{Name: t.number.Name()}
			if stream := s.lastCheck(t.number).stream; stream != nil && err == nil {
				describe(described[i], stream.CachedInfo())
			}
			if err != nil && codeOf(err) == "" {
				err = unanswered(err)
			} else if p := t.problem(); err == nil && p != nil {
				err = p
			}
			if err != nil {
				described[i].Problem = err.Error()
			}
		})
	}
	checks.Wait()
	return described
}

func describe(to *roomdv1.LogStream, info *jetstream.StreamInfo) {
	to.Logs, to.Bytes, to.Copies, to.CurrentCopies = uint32(info.State.NumSubjects), info.State.Bytes, uint32(info.Config.Replicas), 1
	if info.Cluster != nil && info.Cluster.Name != "" {
		to.Leader, to.CurrentCopies = info.Cluster.Leader, uint32(1+len(followers(info)))
	}
}

// StoredBytes is the size of one copy of a stream, when this process last checked on it.
func (s *Logs) StoredBytes(n logstream.Number) uint64 {
	if s.store != nil {
		if stream := s.store.lastCheck(n).stream; stream != nil {
			return stream.CachedInfo().State.Bytes
		}
	}
	return 0
}
