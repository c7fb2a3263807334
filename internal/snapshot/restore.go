package snapshot

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/roomd-dev/roomd/internal/base/logstream"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// loadWindow is how many restored events may wait for their acknowledgement.
	loadWindow = 64
	// loadTimeout bounds each step of a restore.
	loadTimeout = 30 * time.Second
)

// Settings returns those that a backup carries.
func (s *Store) Settings(ctx context.Context) (*clusterpb.Settings, error) {
	stream, err := s.readableEvents(ctx)
	if err != nil {
		return nil, err
	}
	config := stream.CachedInfo().Config
	settings := &clusterpb.Settings{EventRetention: durationpb.New(config.MaxAge), EventBytes: config.MaxBytes}
	if retention := s.Retention(); retention != 0 {
		settings.Retention = durationpb.New(retention)
	}
	if err := s.countStreams(ctx); err != nil {
		return nil, err
	}
	if count := s.Streams(); count > logstream.First {
		settings.Streams = uint32(count)
	}
	return settings, nil
}

// ErrNoSpace means that NATS cannot set aside the space that a backup's settings ask for.
var ErrNoSpace = errors.New("NATS cannot set aside that much space")

// ApplySettings makes a backup's settings the cluster's, except its number of streams. After ErrNoSpace, all but the size of the event stream are.
func (s *Store) ApplySettings(ctx context.Context, settings *clusterpb.Settings) error {
	options := Options{Retention: settings.GetRetention().AsDuration(), EventRetention: settings.GetEventRetention().AsDuration()}
	apply := func(config *jetstream.StreamConfig) { options.applyTo(config) }
	for n := range logstream.UpTo(s.Streams()) {
		if err := s.reconfigure(ctx, n.Name(), apply); err != nil {
			return err
		}
	}
	if err := s.reconfigure(ctx, eventStream, apply); err != nil {
		return err
	}
	options.EventBytes = settings.GetEventBytes()
	err := s.reconfigure(ctx, eventStream, apply)
	if hasCode(err, errStorageResources, errAccountResources, errInsufficientResources, errNoPeers) {
		return ErrNoSpace
	}
	return err
}

func (s *Store) reconfigure(ctx context.Context, name string, edit func(*jetstream.StreamConfig)) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, name)
	if err == nil {
		config := stream.CachedInfo().Config
		edit(&config)
		_, err = s.js.UpdateStream(ctx, config)
	}
	if err != nil {
		return fmt.Errorf("change the JetStream stream %s: %w", name, err)
	}
	return nil
}

// Put begins a restored room's log with an entry, as written under an epoch.
func (s *Logs) Put(ctx context.Context, epoch uint32, entry *clusterpb.Entry) error {
	return s.begin(ctx, stamp{epoch: epoch, counter: 1}, entry)
}

// HadEvents reports whether the event stream has ever taken one.
func (s *Store) HadEvents(ctx context.Context) (bool, error) {
	stream, err := s.openEvents(ctx)
	return err == nil && stream.CachedInfo().State.LastSeq > 0, err
}

// EventLoader fills the event stream from a backup.
type EventLoader struct {
	store    *Store
	js       jetstream.JetStream
	metadata map[string]string
	stored   uint64 // the sequence of the last event that was acknowledged
	pending  []jetstream.PubAckFuture
}

// LoadEvents closes the event stream to readers until OpenEvents, empties it, and has it serve
// the cursors of a backup. Nothing else may publish meanwhile. The caller closes the loader.
func (s *Store) LoadEvents(ctx context.Context, spans []*clusterpb.CursorSpan) (*EventLoader, error) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	stream, err := s.openEvents(ctx)
	if err != nil {
		return nil, err
	}
	start := stream.CachedInfo().State.LastSeq
	l := &EventLoader{store: s, stored: start}
	err = s.reconfigure(ctx, eventStream, func(config *jetstream.StreamConfig) {
		label(config, restoringKey, "true")
		label(config, startKey, strconv.FormatUint(start, 10))
		label(config, spansKey, formatSpans(spans, start))
		l.metadata = config.Metadata
	})
	if err == nil && start > 0 {
		err = stream.Purge(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("prepare the event stream: %w", err)
	}
	l.js, err = jetstream.New(s.conn, jetstream.WithPublishAsyncTimeout(loadTimeout))
	return l, err
}

// Resolve reads a cursor of the old stream, and gives its place in this one if it has any.
func (l *EventLoader) Resolve(cursor string) (was, place Cursor, ok bool) {
	was, err := ParseCursor(cursor)
	if err == nil {
		place, err = resolve(l.metadata, was)
	}
	return was, place, err == nil
}

// Add appends an event, which keeps its time. It sends no message id,
// since a repeat that the old stream held must keep its place in this one.
func (l *EventLoader) Add(ctx context.Context, event *roomdv1.Event) error {
	data, err := proto.MarshalOptions{}.MarshalAppend([]byte{eventFormat}, event)
	if err != nil {
		return fmt.Errorf("encode event %s: %w", event.GetId(), err)
	}
	ack, err := l.js.PublishAsync(eventSubject, data, jetstream.WithRetryAttempts(0))
	if err != nil {
		return fmt.Errorf("store event %s: %w", event.GetId(), err)
	}
	l.pending = append(l.pending, ack)
	return l.await(ctx, loadWindow)
}

// Flush returns once every event is stored.
func (l *EventLoader) Flush(ctx context.Context) error { return l.await(ctx, 0) }

func (l *EventLoader) await(ctx context.Context, left int) error {
	for ; len(l.pending) > left; l.pending = l.pending[1:] {
		select {
		case ack := <-l.pending[0].Ok():
			if l.stored++; ack.Sequence != l.stored {
				return errors.New("store the events: something else has written to the event stream")
			}
		case err := <-l.pending[0].Err():
			return fmt.Errorf("store the events: %w", l.store.noteRefusal(err))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Close frees the loader.
func (l *EventLoader) Close() { l.js.CleanupPublisher() }

// OpenEvents lets readers have the events that were loaded.
func (s *Store) OpenEvents(ctx context.Context) error {
	return s.reconfigure(ctx, eventStream, func(config *jetstream.StreamConfig) { delete(config.Metadata, restoringKey) })
}
