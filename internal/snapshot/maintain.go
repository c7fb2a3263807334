package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/logstream"
)

const (
	maintainEvery = time.Second
	// reapplyFor is how long after its start a process keeps applying the settings that
	// it was given. A stream's update is no compare-and-swap, so another process
	// that starts at the same time may undo the first try.
	reapplyFor = 3 * time.Second
	// raiseEvery is how often to ask for copies that NATS had no node for.
	raiseEvery = 5 * time.Second

	// syncKey, in a NATS server's server_metadata, declares its sync_interval.
	syncKey     = "roomd_sync"
	syncTimeout = 500 * time.Millisecond
)

// create makes a stream. Unless the options give a number of copies, it settles for those
// that NATS has nodes for, and maintain asks for the rest.
func (s *Store) create(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	repair(&config)
	s.options.applyTo(&config)
	if config.Replicas = max(s.options.Replicas, 1); s.conn.ConnectedClusterName() != "" {
		config.Replicas = wantedCopies(config)
	}
	for {
		stream, err := s.js.CreateStream(ctx, config)
		switch {
		case errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
			return s.js.Stream(ctx, config.Name) // another process has just made it
		case s.options.Replicas == 0 && config.Replicas > 1 && hasCode(err, errNoPeers, errNotClustered):
			config.Replicas--
		default:
			return stream, err
		}
	}
}

// repaired returns the stream with its settings repaired.
func (s *Store) repaired(ctx context.Context, stream jetstream.Stream) (jetstream.Stream, error) {
	info := stream.CachedInfo()
	config := info.Config
	changed := repair(&config)
	if labelled := holdsLogs(config.Name) && label(&config, identityKey, identity(info)); !labelled && len(changed) == 0 {
		return stream, nil
	}
	updated, err := s.js.UpdateStream(ctx, config)
	switch settings := strings.Join(changed, ", "); {
	case err == nil && len(changed) > 0:
		s.options.Log.Warn("repaired settings of a JetStream stream that could lose or misreport state", "stream", config.Name, "settings", settings)
	case err != nil && len(changed) == 0:
		return stream, nil // the label can wait
	case hasCode(err, errInvalidConfig, errUpdateRefused, errMaxBytesRequired):
		return nil, problemf(BadSetting, "the JetStream stream %s has an unsafe %s, and NATS refuses to change that: %v", config.Name, settings, err)
	case err != nil:
		return nil, fmt.Errorf("repair %s of the JetStream stream %s: %w", settings, config.Name, err)
	}
	return updated, nil
}

// maintain does the upkeep that can wait a moment. It runs apart from check, so that it never holds up a write.
func (s *Store) maintain(ctx context.Context) error {
	logs, err := s.anyChecked(ctx)
	if err != nil {
		return err
	}
	s.askSync(ctx)
	_ = s.ledger.refresh(ctx, time.Now().Add(-maintainEvery)) // it has been read before
	s.noteLosses()
	defer s.maintainBundles(ctx, logs.CachedInfo().Config.Replicas)
	for _, t := range s.streamsThat(func(t *stream) bool { return !t.failedCheck() }) {
		err = errors.Join(err, s.maintainLogs(ctx, t.number))
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	return errors.Join(err, s.maintainEvents(ctx))
}

// maintainLogs makes no request unless the stream's last check shows something to change.
func (s *Store) maintainLogs(ctx context.Context, n logstream.Number) error {
	stream := s.lastCheck(n).stream
	if stream == nil {
		return nil
	}
	info := stream.CachedInfo()
	config := info.Config
	reapplies := time.Since(s.opened) < reapplyFor && len(s.options.applyTo(&config)) > 0
	if !reapplies && !s.lacksCopies(info, wantedCopies(config)) {
		s.findings.note(copiesTopic(config.Name), offline(info))
		return nil
	}
	if !reapplies && time.Now().Before(s.raiseAfter[config.Name]) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	// An update from an old view would undo what others have set since.
	stream, err := s.js.Stream(ctx, config.Name)
	if err != nil {
		return err
	}
	return s.adjust(ctx, stream.CachedInfo())
}

func (s *Store) maintainEvents(ctx context.Context) error {
	stream, err := s.openEvents(ctx)
	if s.options.LeaveEvents && errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	if err == nil {
		err = checkFixedSettings(stream.CachedInfo().Config)
	}
	if err == nil {
		stream, err = s.repaired(ctx, stream)
	}
	if err == nil {
		err = writeError(ctx, stream, unusedSubject(logstream.First))
	}
	if s.findings.note("events", err); err != nil {
		return err
	}
	return s.adjust(ctx, stream.CachedInfo())
}

// maintainBundles gives the builds, once one has been stored, as many copies as the logs
// have. Rooms of Go games need no build, so a failure here must not keep a process from starting.
func (s *Store) maintainBundles(ctx context.Context, copies int) {
	if time.Now().Before(s.raiseAfter[bundleStream]) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maintainEvery)
	defer cancel()
	switch stream, err := s.js.Stream(ctx, bundleStream); {
	case err == nil:
		info := stream.CachedInfo()
		s.raise(ctx, info, info.Config, max(copies, info.Config.Replicas))
	case errors.Is(err, jetstream.ErrStreamNotFound):
		s.findings.note(copiesTopic(bundleStream), nil)
	default:
		s.raiseAfter[bundleStream] = time.Now().Add(raiseEvery)
	}
}

// adjust gives a stream the settings that this process was given, and its copies.
func (s *Store) adjust(ctx context.Context, info *jetstream.StreamInfo) error {
	config := info.Config
	repair(&config)
	if time.Since(s.opened) < reapplyFor {
		if flags := strings.Join(s.options.applyTo(&config), " and "); flags != "" {
			if _, err := s.js.UpdateStream(ctx, config); err != nil {
				return fmt.Errorf("change the JetStream stream %s as %s ask: %w", config.Name, flags, err)
			}
			s.options.Log.Info("changed a setting of the whole cluster", "flags", flags)
		}
	}
	s.raise(ctx, info, config, wantedCopies(config))
	return nil
}

func copiesTopic(stream string) string { return "copies of " + stream }

// lacksCopies reports whether to ask NATS for so many copies of a stream.
func (s *Store) lacksCopies(info *jetstream.StreamInfo, copies int) bool {
	clustered := info.Cluster != nil && info.Cluster.Name != ""
	return copies != info.Config.Replicas && (clustered || s.options.Replicas > 1)
}

// raise asks for the copies that a stream lacks, and notes those that are missing or offline.
func (s *Store) raise(ctx context.Context, info *jetstream.StreamInfo, config jetstream.StreamConfig, copies int) {
	has, topic := config.Replicas, copiesTopic(config.Name)
	switch config.Replicas = copies; {
	case !s.lacksCopies(info, copies):
		s.findings.note(topic, offline(info))
	case time.Now().After(s.raiseAfter[config.Name]):
		s.raiseAfter[config.Name] = time.Now().Add(raiseEvery)
		_, err := s.js.UpdateStream(ctx, config)
		if err == nil {
			s.options.Log.Info("raised the copies of a JetStream stream", "stream", config.Name, "from", has, "to", config.Replicas)
		} else if !hasCode(err, errNotClustered) || s.options.Replicas > 1 {
			s.findings.note(topic, problemf(FewCopies, "the JetStream stream %s has %d of %d copies, and NATS gives it no more (%v): add nodes, or give --replicas %d",
				config.Name, has, config.Replicas, err, has))
		}
	}
}

// offline names a node that should hold a copy and is away.
func offline(info *jetstream.StreamInfo) error {
	if info.Cluster == nil {
		return nil
	}
	for _, replica := range info.Cluster.Replicas {
		if replica.Offline {
			return problemf(FewCopies, "the copy of the JetStream stream %s on %s is offline: that node is down, or has a disk full", info.Config.Name, replica.Name)
		}
	}
	return nil
}

var errSyncUnverified = problemf(SyncUnverified, "it is unverified that NATS syncs each write to disk, and by default a power cut loses up to 2 minutes "+
	"of acknowledged writes: configure it with `sync_interval: always`, and say so with `server_metadata { %s: always }`", syncKey)

// askSync asks once on each connection. NATS shows sync_interval only to its
// system account and on its monitoring port, and no stream can ask for it. What
// any client can read is the server's metadata.
func (s *Store) askSync(ctx context.Context) {
	connNumber := s.connNumber()
	if s.syncAsked == connNumber {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	var reply struct {
		Server struct{ Metadata map[string]string }
	}
	msg, err := s.conn.RequestWithContext(ctx, "$SYS.REQ.USER.INFO", nil)
	// A user who may not ask gets no answer, and must not fill the log by asking again.
	if err == nil || s.conn.LastError() != nil {
		s.syncAsked = connNumber
	}
	if err == nil && json.Unmarshal(msg.Data, &reply) == nil && reply.Server.Metadata[syncKey] == "always" {
		s.findings.note("sync", nil)
	} else {
		s.findings.note("sync", errSyncUnverified)
	}
}

// Retention is how long the cluster keeps closed rooms, or 0 if no router was ever given --retention.
// A stream that was sick then keeps the value from before, so the longest counts.
func (s *Logs) Retention() (longest time.Duration) {
	if s.store == nil {
		return 0
	}
	for n := range logstream.UpTo(s.Streams()) {
		if stream := s.store.lastCheck(n).stream; stream != nil {
			retention, _ := time.ParseDuration(stream.CachedInfo().Config.Metadata[retentionKey])
			longest = max(longest, retention)
		}
	}
	return longest
}
