package acceptance

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/acceptance/api"
	"github.com/roomd-dev/roomd/test/acceptance/binding"
	"github.com/roomd-dev/roomd/test/acceptance/deploy"
	"github.com/roomd-dev/roomd/test/acceptance/dev"
	"github.com/roomd-dev/roomd/test/acceptance/durability"
	"github.com/roomd-dev/roomd/test/acceptance/failover"
	"github.com/roomd-dev/roomd/test/acceptance/harness"
	"github.com/roomd-dev/roomd/test/acceptance/limits"
	"github.com/roomd-dev/roomd/test/acceptance/lockstep"
	"github.com/roomd-dev/roomd/test/acceptance/oncall"
	"github.com/roomd-dev/roomd/test/acceptance/seats"
	"github.com/roomd-dev/roomd/test/acceptance/security"
	"github.com/roomd-dev/roomd/test/acceptance/selfhost"
	"github.com/roomd-dev/roomd/test/acceptance/sidecar"
	"github.com/roomd-dev/roomd/test/acceptance/stores"
	"github.com/roomd-dev/roomd/test/acceptance/web"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestMain(m *testing.M) {
	cluster.Parallel(10)
	debug.SetGCPercent(400) // for the many stores in this process
	m.Run()
}

func TestAPI(t *testing.T)        { run(t, api.Suite) }
func TestBinding(t *testing.T)    { run(t, binding.Suite) }
func TestDeploy(t *testing.T)     { run(t, deploy.Suite) }
func TestDev(t *testing.T)        { run(t, dev.Suite) }
func TestDurability(t *testing.T) { run(t, durability.Suite) }
func TestFailover(t *testing.T)   { run(t, failover.Suite) }
func TestHarness(t *testing.T)    { run(t, harness.Suite) }
func TestLimits(t *testing.T)     { run(t, limits.Suite) }
func TestLockstep(t *testing.T)   { run(t, lockstep.Suite) }
func TestOncall(t *testing.T)     { run(t, oncall.Suite) }
func TestSeats(t *testing.T)      { run(t, seats.Suite) }
func TestSecurity(t *testing.T)   { run(t, security.Suite) }
func TestSelfhost(t *testing.T)   { run(t, selfhost.Suite) }
func TestSidecar(t *testing.T)    { run(t, sidecar.Suite) }
func TestStores(t *testing.T)     { run(t, stores.Suite) }
func TestWeb(t *testing.T)        { run(t, web.Suite) }

// run runs each method TestName of a suite as the subtest Name.
func run(t *testing.T, suite any) {
	// Compile before any test has begun, so that none has to share the cores with that.
	for _, program := range []string{"./cmd/roomd", "./cmd/router", "./cmd/hostagent", "./test/probe/host"} {
		cluster.Must(cluster.Build(program))(t)
	}
	t.Parallel()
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
		if call := "run(t, " + filepath.Dir(file) + ".Suite)"; !strings.Contains(list, call) {
			t.Errorf("nothing runs %s: add a test that calls %s", file, call)
		}
		for _, found := range test.FindAllStringSubmatch(read(file), -1) {
			if found[1] != "(suite) " {
				t.Errorf("%s: nothing runs %q: give it the receiver (suite)", file, found[0])
			}
		}
	}
}
