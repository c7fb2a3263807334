package cluster

import (
	"flag"
	"os"
	"runtime/debug"
	"strconv"
)

// Parallel is for a TestMain whose tests wait on leases and timers, so that
// more fit than there are cores. The command line is parsed later, and wins.
//
// It also makes this process and its children cheaper while they wait: they
// collect garbage less often, and wake less often. Call it first, since it may
// start the process again.
func Parallel(tests int) {
	groupTimers()
	if os.Getenv("GOGC") == "" {
		const percent = 400
		debug.SetGCPercent(percent)
		_ = os.Setenv("GOGC", strconv.Itoa(percent))
	}
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
