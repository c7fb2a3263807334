package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/roomd-dev/roomd/games/queue"
	"github.com/roomd-dev/roomd/internal/game/files"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// gameQueues applies the queues.yaml beside a TypeScript game, each time that it has changed.
type gameQueues struct {
	file string
	// record is where `roomd serve` remembers what it applied, so that a reboot never undoes a later `roomd queues apply`.
	record string

	mu      sync.Mutex
	applied string // a hash of the file
}

func queuesBeside(game, record string) *gameQueues {
	return &gameQueues{file: filepath.Join(filepath.Dir(game), "queues.yaml"), record: record}
}

// apply prints what it changed, or why it could not. The file need not exist, and a faulty one stops nothing else.
func (q *gameQueues) apply(ctx context.Context, conn *Conn, logf func(string, ...any)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.applyChanged(ctx, conn, logf); err != nil && ctx.Err() == nil {
		logf("%s\n%s is not applied", escapeLines(err.Error()), escape(q.file))
	}
}

func (q *gameQueues) applyChanged(ctx context.Context, conn *Conn, logf func(string, ...any)) error {
	_, data, err := yamlFile{File: q.file}.read(ctx, &Env{})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if q.record != "" {
		q.applied = "" // unless there is a record
		stored, _ := os.ReadFile(q.record)
		_ = json.Unmarshal(stored, &q.applied)
	}
	sum := sha256.Sum256(data)
	hash := hex.EncodeToString(sum[:])
	if hash == q.applied {
		return nil
	}
	declarations, err := files.Parse[queue.Declaration]("queue", q.file, data)
	if err == nil && q.record != "" && q.applied == "" {
		declarations, err = q.missing(ctx, conn, declarations, logf)
	}
	if err != nil {
		return err
	}
	views, err := applyQueues(ctx, conn, declarations)
	if err != nil {
		return err
	}
	for _, view := range views {
		if view.Outcome != "unchanged" {
			logf("%s queue %s, from %s", view.Outcome, view.Name, escape(q.file))
		}
	}
	if q.applied = hash; q.record != "" {
		if err := devfile.WriteJSON(q.record, hash); err != nil {
			logf("%v", err)
		}
	}
	return nil
}

// missing leaves out the queues that exist. A folder that has some and no record was restored, and they may be newer than the file.
func (q *gameQueues) missing(ctx context.Context, conn *Conn, declarations []queue.Declaration, logf func(string, ...any)) ([]queue.Declaration, error) {
	open, err := listQueues(ctx, conn)
	return slices.DeleteFunc(declarations, func(d queue.Declaration) bool {
		exists := slices.ContainsFunc(open, func(r *roomdv1.Room) bool { return r.GetKey() == queue.Key(d.Name) })
		if exists {
			logf("the data folder already has queue %s, which stays as it is: to replace it, run roomd queues apply %s", d.Name, escape(devfile.Quote(q.file)))
		}
		return exists
	}), err
}
