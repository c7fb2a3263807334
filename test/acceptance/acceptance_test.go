package acceptance

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/roomd-dev/roomd/test/acceptance/api"
	"github.com/roomd-dev/roomd/test/acceptance/backends"
	"github.com/roomd-dev/roomd/test/acceptance/binding"
	"github.com/roomd-dev/roomd/test/acceptance/deploy"
	"github.com/roomd-dev/roomd/test/acceptance/dev"
	"github.com/roomd-dev/roomd/test/acceptance/durability"
	"github.com/roomd-dev/roomd/test/acceptance/failover"
	"github.com/roomd-dev/roomd/test/acceptance/guests"
	"github.com/roomd-dev/roomd/test/acceptance/harness"
	"github.com/roomd-dev/roomd/test/acceptance/limits"
	"github.com/roomd-dev/roomd/test/acceptance/load"
	"github.com/roomd-dev/roomd/test/acceptance/lobbies"
	"github.com/roomd-dev/roomd/test/acceptance/lockstep"
	"github.com/roomd-dev/roomd/test/acceptance/oncall"
	"github.com/roomd-dev/roomd/test/acceptance/queues"
	"github.com/roomd-dev/roomd/test/acceptance/seats"
	"github.com/roomd-dev/roomd/test/acceptance/security"
	"github.com/roomd-dev/roomd/test/acceptance/selfhost"
	"github.com/roomd-dev/roomd/test/acceptance/serve"
	"github.com/roomd-dev/roomd/test/acceptance/sidecar"
	"github.com/roomd-dev/roomd/test/acceptance/stores"
	"github.com/roomd-dev/roomd/test/acceptance/web"
	"github.com/roomd-dev/roomd/test/acceptance/webhooks"
	"github.com/roomd-dev/roomd/test/cluster"
)

// Those with the longest tests come first, so that the run does not end with one test alone.
// Those that use the most CPU (durability, security, limits) are kept apart.
var topics = []struct {
	name  string
	suite any
}{
	{"durability", durability.Suite},
	{"failover", failover.Suite},
	{"deploy", deploy.Suite},
	{"stores", stores.Suite},
	{"security", security.Suite},
	{"oncall", oncall.Suite},
	{"selfhost", selfhost.Suite},
	{"limits", limits.Suite},
	{"serve", serve.Suite},
	{"api", api.Suite},
	{"sidecar", sidecar.Suite},
	{"seats", seats.Suite},
	{"binding", binding.Suite},
	{"guests", guests.Suite},
	{"lobbies", lobbies.Suite},
	{"queues", queues.Suite},
	{"load", load.Suite},
	{"lockstep", lockstep.Suite},
	{"webhooks", webhooks.Suite},
	{"backends", backends.Suite},
	{"web", web.Suite},
	{"dev", dev.Suite},
	{"harness", harness.Suite},
}

// topicsAtOnce is small because a shared cluster uses the cores until its topic's last test ends.
const topicsAtOnce = 4

func TestMain(m *testing.M) {
	cluster.Parallel(8)
	m.Run()
}

func Test(t *testing.T) {
	// Compile first, so that no test has to share the cores with that.
	for _, program := range []string{"./cmd/roomd", "./cmd/router", "./cmd/hostagent", "./test/probe/host"} {
		cluster.Must(cluster.Build(program))(t)
	}
	var running errgroup.Group
	running.SetLimit(topicsAtOnce)
	for _, topic := range topics {
		running.Go(func() error {
			t.Run(topic.name, func(t *testing.T) { run(t, topic.suite) })
			return nil
		})
	}
	_ = running.Wait()
}

// run runs each method TestName of a suite as the subtest Name.
func run(t *testing.T, suite any) {
	if s, ok := suite.(interface{ SetUp(*testing.T) }); ok {
		s.SetUp(t)
	}
	for method, test := range reflect.ValueOf(suite).Methods() {
		if name, ok := strings.CutPrefix(method.Name, "Test"); ok {
			t.Run(name, test.Interface().(func(*testing.T)))
		}
	}
}

func TestNoTestIsLeftOut(t *testing.T) {
	read := func(file string) string { return string(cluster.Must(os.ReadFile(file))(t)) }
	list, test := read("acceptance_test.go"), regexp.MustCompile(`(?m)^func (\(.*?\) )?Test\w*`)
	for _, file := range cluster.Must(filepath.Glob("*/*.go"))(t) {
		if strings.HasSuffix(file, "_test.go") {
			continue // go test finds these
		}
		if suite := filepath.Dir(file) + ".Suite}"; !strings.Contains(list, suite) {
			t.Errorf("nothing runs %s: add its folder to topics", file)
		}
		for _, found := range test.FindAllStringSubmatch(read(file), -1) {
			if found[1] != "(suite) " {
				t.Errorf("%s: nothing runs %q: give it the receiver (suite)", file, found[0])
			}
		}
	}
}
