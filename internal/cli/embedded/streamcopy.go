package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/base/task"
)

// copyStep bounds each request and each chunk of a copy.
const copyStep = 30 * time.Second

// HasStreams reports whether a lone NATS has run in dir.
func HasStreams(dir string) bool { return exists(filepath.Join(dir, server.JetStreamStoreDir)) }

// RemoveStreams removes what a lone NATS kept in dir. A crash leaves no part that HasStreams would take for the whole.
func RemoveStreams(dir string) error {
	removed := filepath.Join(dir, "removed")
	err := os.RemoveAll(removed)
	if err == nil && HasStreams(dir) {
		if err = os.Rename(filepath.Join(dir, server.JetStreamStoreDir), removed); err == nil {
			err = errors.Join(secure.SyncDir(dir), os.RemoveAll(removed))
		}
	}
	return err
}

// checkOpened fails if dir has a stream that NATS has left out, since the caller will remove dir once the others are copied.
func checkOpened(dir string, opened []StreamCopy) error {
	folders, err := os.ReadDir(streamsPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		path := filepath.Join(streamsPath(dir), folder.Name())
		// A folder with no settings was never a stream, and NATS puts a dot before one that it is deleting.
		if exists(filepath.Join(path, server.JetStreamMetaFile)) && folder.Name()[0] != '.' &&
			!slices.ContainsFunc(opened, func(stream StreamCopy) bool { return stream.Name == folder.Name() }) {
			return fmt.Errorf("NATS cannot open the stream in %s: put back a good copy, or move it away to go on without it", path)
		}
	}
	return err
}

// CopyStreams gives every replica each stream of the lone NATS that was in dir, with its sequences, times and
// metadata. A replica that was started on those files would delete them as orphans. It replaces streams of the same
// names. For each, verify must wait until every replica holds what it is given; Messages is 0 if some may expire meanwhile.
func (n *NATS) CopyStreams(ctx context.Context, dir string, verify func(StreamCopy) error) error {
	options := natsOptions(dir, true)
	options.DontListen = true
	lone := &NATS{options: options}
	if err := lone.start(); err != nil {
		return fmt.Errorf("start NATS in %s: %w", dir, err)
	}
	defer lone.Close()
	streams := lone.Streams()
	if err := checkOpened(dir, streams); err != nil {
		return err
	}
	from, err := nats.Connect("", nats.InProcessServer(lone.server.Load()))
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := nats.Connect("", nats.InProcessServer(n.server.Load()))
	if err != nil {
		return err
	}
	defer to.Close()
	for _, stream := range streams {
		expires, err := copyStream(ctx, from, to, stream.Name, len(n.options.Routes))
		if expires {
			stream.Messages = 0
		}
		if err == nil {
			err = verify(stream)
		}
		if err != nil {
			return fmt.Errorf("copy the stream %s: %w", stream.Name, err)
		}
	}
	return nil
}

// copyStream feeds a snapshot of the stream to a restore, chunk by chunk.
func copyStream(ctx context.Context, from, to *nats.Conn, name string, replicas int) (expires bool, _ error) {
	_, err := callJetStream[server.JSApiStreamDeleteResponse](ctx, to, fmt.Sprintf(server.JSApiStreamDeleteT, name), nil)
	if refusal, ok := errors.AsType[*server.ApiError](err); err != nil && (!ok || refusal.ErrCode != uint16(jetstream.JSErrCodeStreamNotFound)) {
		return false, fmt.Errorf("remove an earlier try: %w", err)
	}
	chunks, err := from.SubscribeSync(nats.NewInbox())
	if err != nil {
		return false, err
	}
	defer chunks.Unsubscribe() //nolint:errcheck // The connection is closed soon.
	// roomd has no durable consumer.
	snapshot, err := callJetStream[server.JSApiStreamSnapshotResponse](ctx, from, fmt.Sprintf(server.JSApiStreamSnapshotT, name),
		server.JSApiStreamSnapshotRequest{DeliverSubject: chunks.Subject, NoConsumers: true})
	if err != nil {
		return false, err
	}
	snapshot.Config.Replicas, expires = replicas, snapshot.Config.MaxAge > 0
	restore, err := callJetStream[server.JSApiStreamRestoreResponse](ctx, to, fmt.Sprintf(server.JSApiStreamRestoreT, name),
		server.JSApiStreamRestoreRequest{Config: *snapshot.Config, State: *snapshot.State})
	for more := true; more && err == nil; {
		more, err = passChunk(ctx, chunks, to, restore.DeliverSubject)
	}
	return expires, err
}

func passChunk(ctx context.Context, chunks *nats.Subscription, to *nats.Conn, subject string) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, copyStep)
	defer cancel()
	chunk, err := chunks.NextMsgWithContext(ctx)
	if err != nil {
		return false, err
	}
	if cause := chunk.Header.Get("Description"); cause != "" {
		return false, errors.New(cause)
	}
	// An empty chunk ends both the snapshot and the restore.
	reply, err := to.RequestWithContext(ctx, subject, chunk.Data)
	// NATS names the subject before every replica knows who listens there.
	for errors.Is(err, nats.ErrNoResponders) && task.Sleep(ctx, replicaPoll) {
		reply, err = to.RequestWithContext(ctx, subject, chunk.Data)
	}
	if err == nil && len(reply.Data) > 0 {
		err = refusalIn(reply)
	}
	if err == nil && chunk.Reply != "" {
		err = chunk.Respond(nil)
	}
	return len(chunk.Data) > 0, err
}

func callJetStream[Response any](ctx context.Context, conn *nats.Conn, subject string, request any) (response Response, err error) {
	var body []byte
	if request != nil {
		if body, err = json.Marshal(request); err != nil {
			return response, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, copyStep)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, subject, body)
	if err == nil {
		err = refusalIn(reply)
	}
	if err == nil {
		err = json.Unmarshal(reply.Data, &response)
	}
	return response, err
}

func refusalIn(reply *nats.Msg) error {
	var response server.ApiResponse
	if err := json.Unmarshal(reply.Data, &response); err != nil {
		return err
	}
	return response.ToError()
}
