package cluster

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"
)

// Parallel is for a TestMain whose tests wait on leases and timers, so that
// more fit than there are cores. The command line is parsed later, and wins.
func Parallel(tests int) {
	if err := flag.Set("test.parallel", strconv.Itoa(tests)); err != nil {
		panic(err)
	}
}

// Share is a TestMain for tests that share one cluster, whose hosts run the
// program of a package. It shows the cluster's logs if any test fails.
func Share(m *testing.M, shared **Cluster, hostPackage string, options Options) {
	var err error
	if options.Host.Binary, err = Build(hostPackage); err == nil {
		*shared, err = Start(context.Background(), options)
	}
	if err == nil {
		if m.Run() != 0 {
			err = fmt.Errorf("logs of the shared cluster:\n%s", (*shared).Logs())
		}
		err = errors.Join(err, (*shared).Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
