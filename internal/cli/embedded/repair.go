package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	repairInterval = 500 * time.Millisecond
	// SpaceCheck is the file in NATS's folder with which Repair tests the disk.
	SpaceCheck = "space-check"
	// restartTries is how often in a row NATS may fail to start on a disk that has space.
	restartTries = 3
)

// Repair restarts NATS after its disk has refused a write, once the disk has space: until a restart NATS takes
// no more writes. Meanwhile it stays up, so that its clients get the cause. Repair also restarts a JetStream that has
// shut itself down, and helps a replica that is stuck. It returns nil when ctx ends, and Close must wait for that. An error means that NATS stays down.
func (n *NATS) Repair(ctx context.Context, logf func(format string, args ...any)) error {
	for ctx.Err() == nil {
		if cause, broken := task.Receive(ctx, n.log.broken, 2*repairInterval); broken {
			logf("NATS cannot write, and restarts when its disk has space: %s", cause)
		} else if s := n.server.Load(); s.Running() && s.JetStreamEnabled() {
			if s.JetStreamIsClustered() {
				n.helpStragglers()
			}
			continue
		} else {
			logf("JetStream has stopped, and NATS restarts")
		}
		if err := n.restart(ctx); ctx.Err() == nil && err != nil {
			return fmt.Errorf("restart NATS in %s: %w", n.options.StoreDir, err)
		} else if err == nil {
			logf("NATS has restarted")
		}
	}
	return nil
}

// restart waits for as long as the disk is full.
func (n *NATS) restart(ctx context.Context) error {
	for failures := 0; task.Sleep(ctx, repairInterval); {
		err := tryDisk(n.options.StoreDir)
		if isFull(err) {
			failures = 0
			continue
		}
		if err == nil {
			n.Close()
			err = n.start()
		}
		if failures++; err == nil || failures == restartTries {
			return err
		}
	}
	return ctx.Err()
}

// tryDisk fails unless the disk takes the largest message.
func tryDisk(dir string) error {
	path := filepath.Join(dir, SpaceCheck)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// One byte first, so that a disk which is quite full costs no buffer.
	if _, err = file.Write([]byte{0}); err == nil {
		_, err = file.Write(make([]byte, maxPayload))
	}
	return errors.Join(err, file.Close(), os.Truncate(path, 0))
}
