package process

import (
	"context"
	"os"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
)

const (
	threadsEvery = 100 * time.Millisecond
	// One thread is enough while the process uses under calmShare of a core, and is given up past busyShare.
	calmShare, busyShare = 0.4, 0.6
	// It is also given up if more than one goroutine in lateShare waits longer than lateAfter to run.
	lateAfter = 5 * time.Millisecond
	lateShare = 20
)

// calmFor is how long the load must stay low before one thread is tried. It grows each time that was a mistake.
var calmFor = task.Backoff{First: 2 * time.Second, Max: 5 * time.Minute}

// threads decides between one thread and all of them.
type threads struct {
	single   bool
	since    time.Duration // that it has been single, or else calm
	mistakes int
}

// observe takes the share of a core that the last period used, and whether goroutines were kept waiting.
func (t *threads) observe(share float64, late bool) {
	t.since += threadsEvery
	switch {
	case t.single && (share > busyShare || late):
		if t.mistakes++; t.since > time.Minute {
			t.mistakes = 0
		}
		t.single, t.since = false, 0
	case t.single:
	case share > calmShare:
		t.since = 0
	case t.since >= calmFor.Pause(t.mistakes):
		t.single, t.since = true, 0
	}
}

var expected = task.NewSignal()

// ExpectWork gives the process all of its threads now, ahead of a burst that players would wait for.
func ExpectWork() { expected.Raise() }

// FollowLoad runs a lightly loaded process on one thread, until ctx ends. With more, Go wakes a second thread for
// every burst of work, which costs more than the work. It leaves alone a process whose operator has set GOMAXPROCS.
func FollowLoad(ctx context.Context) {
	if _, known := timeOnCPU(); !known || os.Getenv("GOMAXPROCS") != "" || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	defer runtime.SetDefaultGOMAXPROCS()
	var t threads
	for last := readLoad(); ctx.Err() == nil; {
		_, burst := task.Receive(ctx, expected, threadsEvery)
		now, was := readLoad(), t.single
		if late := now.late - last.late; burst {
			t.single, t.since = false, 0
		} else {
			t.observe(float64(now.cpu-last.cpu)/float64(now.at.Sub(last.at)), late*lateShare > now.runs-last.runs)
		}
		if last = now; t.single && !was {
			runtime.GOMAXPROCS(1)
		} else if was && !t.single {
			runtime.SetDefaultGOMAXPROCS()
		}
	}
}

// load is totals since the process began.
type load struct {
	at         time.Time
	cpu        time.Duration
	runs, late uint64 // of the goroutines that the runtime has sampled
}

var waits = []metrics.Sample{{Name: "/sched/latencies:seconds"}}

func readLoad() load {
	l := load{at: time.Now()}
	l.cpu, _ = timeOnCPU()
	metrics.Read(waits)
	histogram := waits[0].Value.Float64Histogram()
	for i, count := range histogram.Counts {
		if l.runs += count; histogram.Buckets[i] >= lateAfter.Seconds() {
			l.late += count
		}
	}
	return l
}
