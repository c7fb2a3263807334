package node

import (
	"time"

	"github.com/prometheus/procfs"
)

// statOf is what Linux knows of a process. On other systems it is zero.
func statOf(pid int) (stat procfs.ProcStat) {
	if process, err := procfs.NewProc(pid); err == nil {
		stat, _ = process.Stat()
	}
	return stat
}

func residentBytes(pid int) int64 { return int64(statOf(pid).ResidentMemory()) }

// meter measures a process's time without what a busy machine has taken from it.
type meter struct {
	pid  int
	used time.Duration // CPU time, at the last call
}

// charge returns how much of the step that has just ended counts against the process: the CPU time
// that it got, if it is waiting for a core or the disk, and otherwise the whole step. The kernel's own
// count of waiting will not do, since it grows only once the wait is over.
func (m *meter) charge(step time.Duration) time.Duration {
	before := m.used
	m.used = time.Duration(statOf(m.pid).CPUTime() * float64(time.Second))
	// The main thread may be asleep while others compile WebAssembly or collect garbage for it.
	threads, _ := procfs.AllThreads(m.pid)
	for _, thread := range threads {
		if stat, _ := thread.Stat(); stat.State == "R" || stat.State == "D" {
			return min(max(m.used-before, 0), step)
		}
	}
	return step
}
