//go:build tools

package node

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/roomd-dev/roomd/internal/cli/bundle"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// Its first tick takes a fifth of the limit in CPU time. The second waits for ever, and uses none.
const slowGame = `import { defineGame } from "@roomd/game";
export default defineGame({ name: "slow", version: 1, hooks: () => ({ tick(room) {
	if (room.tick === 2) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
	for (const began = process.cpuUsage(); ; ) {
		const used = process.cpuUsage(began);
		if (used.user + used.system > 200_000) return;
	}
} }) });`

// crowd puts a process's main thread on one core with a busy loop, until stop is called.
func crowd(t *testing.T, pid int) (stop func()) {
	var allowed, one unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &allowed))
	for core := 0; one.Count() == 0; core++ {
		if allowed.IsSet(core) {
			one.Set(core)
		}
	}
	check(t, unix.SchedSetaffinity(pid, &one))
	pinned, done := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // never unlocked, so the pinned thread ends with the loop
		for pinned <- unix.SchedSetaffinity(0, &one); !isClosed(done) && t.Context().Err() == nil; {
		}
	}()
	check(t, <-pinned)
	return func() { close(done) }
}

func TestATrialIsNotChargedForABusyMachine(t *testing.T) {
	file := filepath.Join(t.TempDir(), "game.ts")
	check(t, os.WriteFile(file, []byte(slowGame), 0o600))
	bundled, err := bundle.Game(file, bundle.Options{})
	check(t, err)
	node, err := Find(t.Context(), Options{HeapMiB: 512, Processes: 1})
	check(t, err)
	build, err := node.LoadForTrial(t.Context(), bundled.Code)
	check(t, err)
	defer build.Close()
	room, _, err := build.Start(&roomdv1.Start{RoomId: "room"})
	check(t, err)
	defer room.Close()

	p := build.shared[0]
	stop := crowd(t, p.child.PID())
	_, err = room.Turn(&roomdv1.Turn{Tick: 1})
	stop()
	check(t, err)

	_, err = room.Turn(&roomdv1.Turn{Tick: 2})
	if err == nil || !errors.Is(p.killedFor, errHung) {
		t.Errorf("a turn that never ends gave %v, and its process ended for %v", err, p.killedFor)
	}
}
