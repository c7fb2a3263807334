package cluster

import (
	"flag"
	"strconv"
)

// Parallel is for a TestMain whose tests wait on leases and timers, so that
// more fit than there are cores. The command line is parsed later, and wins.
func Parallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}
