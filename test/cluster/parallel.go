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
// It also has this process collect garbage less often, and it and its children
// wake less often. Call it first, since it may start the process again.
func Parallel(tests int) {
	groupTimers()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
