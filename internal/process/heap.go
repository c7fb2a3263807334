package process

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

// ballast makes the collector wait for at least this much garbage. A busy process with a small heap would
// otherwise collect several times a second. It is never touched, so only that garbage takes memory.
var ballast []byte

const (
	ballastBytes = 16 << 20

	// A process is idle if it has used under idleShare of a core for idleAfter.
	idleAfter = 5 * time.Second
	idleShare = 0.1
	// leastReturned is the least memory that is worth a collection.
	leastReturned = 4 << 20
)

// tuned reports whether the operator has set how the collector works.
func tuned() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }

func addBallast() {
	if !tuned() && ballast == nil {
		ballast = make([]byte, ballastBytes)
		dropPages(ballast) // Go writes all of those zeros if any part of the heap there has been used
	}
}

// ReturnMemory gives garbage back to the system whenever the process is idle, until ctx ends.
// Go by itself keeps as much as the next collection would allow.
func ReturnMemory(ctx context.Context) {
	used, known := timeOnCPU()
	for kept := int64(0); known && !tuned() && task.Sleep(ctx, idleAfter); {
		before := used
		used, _ = timeOnCPU()
		held := heldBytes()
		// A large heap takes long to collect, so it must have grown by more.
		if kept = min(kept, held); float64(used-before) < idleShare*float64(idleAfter) && held-kept > max(leastReturned, kept/2-ballastBytes) {
			runtime.GC() // a pool keeps its buffers through one collection
			debug.FreeOSMemory()
			kept = heldBytes()
		}
	}
}

// heldBytes is the memory that Go has taken from the system and not given back.
func heldBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
