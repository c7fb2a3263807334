package main

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMain(m *testing.M) {
	runAsProgram()
	m.Run()
}

func TestTheReferenceIsFresh(t *testing.T) {
	data, err := os.ReadFile("../../" + pagePath)
	if err != nil {
		t.Fatal(err)
	}
	page := strings.ReplaceAll(string(data), "\r\n", "\n")
	fresh, err := regenerate(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(page, fresh); diff != "" {
		t.Errorf("%s is stale: run go run ./tools/cliref\n%s", pagePath, diff)
	}
}

func TestSharedFlagsAreListedOnce(t *testing.T) {
	const shared = "  --etcd=ADDR    Where etcd\n                 is ($ROOMD_ETCD).\n  --nats=ADDR    Where NATS is ($ROOMD_NATS).\n"
	got := render([]command{
		parseHelp("roomd fix", "Usage: roomd fix <id>\n\nFix it.\n\nArguments:\n  <id>    A room.\n\nFlags:\n"+shared+
			"  --force    Go on ($ROOMD_FIX_FORCE).\n  -o, --out=\"-\"    A file ($ROOMD_FILE).\n"),
		parseHelp("router", "Usage: router\n\nServe.\n\nFlags:\n  -h, --help    Show help.\n"+shared),
	})
	want := strings.ReplaceAll(`
**'roomd fix ID'**: Fix it. It also has [shared flags](#shared-flags).

- 'ID': A room.
- '--force': Go on.
- '-o, --out=-' ('ROOMD_FILE'): A file.

### router

**'router'**: Serve. It also has [shared flags](#shared-flags).

### Shared flags

Of 'roomd fix', 'router':

- '--etcd=ADDR'†: Where etcd is.
- '--nats=ADDR'†: Where NATS is.
`, "'", "`")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
