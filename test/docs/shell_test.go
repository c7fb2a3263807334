//go:build tools && unix

package docs_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/roomd-dev/roomd/internal/process/child"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
)

// scripts are the manual's shell blocks that need only a dev cluster, in an order in which a reader
// could type them. The others build, install or test roomd, or name machines that do not exist.
var scripts = []struct {
	page, holding string
	prints        string // a pattern
	stays         bool   // it runs until it is interrupted
}{
	{"README.md", "roomd demo", `(?s)Pause: \d+ ms.*joined`, true},
	{"docs/games.md", "--actor ana", `joined`, true},
	{"docs/games.md", "--actor ben", `"players":.*"ana".*"ben"`, true},
	{"docs/cli.md", "| roomd play", `durable`, true},
	{"docs/cli.md", "roomd rooms watch", `running`, true},
	{"docs/cli.md", "roomd key", `^$`, false},
	{"docs/start.md", "hosts list", `host-1 +ready`, false},
	{"docs/backends.md", "/v1/rooms", `"key":"lobby"`, false},
	{"docs/backends.md", "/v1/events", `id: \w+\.\d+\n\n`, true},
	{"docs/backends.md", "roomd webhooks add", `payouts +active +cards`, false},
	{"docs/backends.md", "roomd backends add", `bank +active`, false},
	{"docs/rollback.md", "roomd rooms create", `lockstep`, false},
	{"docs/operating.md", "/metrics", `roomd_cluster_rooms`, false},
	{"docs/games.md", "roomd types apply", `ranked`, false},
	{"docs/self-hosting.md", "roomd types apply", `joined`, true},
	{"docs/operating.md", "roomd rooms inspect", `total`, false},
	{"docs/operating.md", "roomd undrain", `(?s)dry run.*is empty.*undrained host-1`, false},
}

// transcript is a script's output, which may be read while it runs.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(data)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func TestTheShellBlocksRunAgainstADevCluster(t *testing.T) {
	d, dir := cluster.NewDev(t, cluster.DevOptions{}), t.TempDir()
	for _, program := range []string{"roomd", "hostagent"} {
		cluster.Check(t, os.Symlink(cluster.Must(cluster.Build("./cmd/"+program))(t), filepath.Join(dir, program)))
	}
	cluster.Check(t, os.Symlink(d.Dir, filepath.Join(dir, ".roomd")))
	cluster.Check(t, os.Mkdir(filepath.Join(dir, "testdata"), 0o700))
	cluster.Check(t, os.WriteFile(filepath.Join(dir, "ranked.yaml"), []byte(blocksOf(t, "docs/games.md", "yaml")[0].text), 0o600))
	room := cluster.Must(d.Rooms.CreateRoom(t.Context(), &roomdv1.CreateRoomRequest{Type: "tally"}))(t).GetRoom().GetId()
	here := strings.NewReplacer("go run ./cmd/", "", "127.0.0.1:7480", cluster.Must(d.File())(t).Routers[0].HTTP, " ID ", " "+room+" ")

	for _, s := range scripts {
		found := blocksOf(t, s.page, "sh")
		at := slices.IndexFunc(found, func(b block) bool { return strings.Contains(b.text, s.holding) })
		if at < 0 {
			t.Fatalf("no shell block of %s holds %q", s.page, s.holding)
		}
		var output transcript
		shell := cluster.Must(child.Start(child.Spec{
			Command: []string{"bash", "-e", "-o", "pipefail", "-c", here.Replace(found[at].text)},
			Dir:     dir, Env: []string{"PATH=" + dir + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}, Output: &output,
		}))(t)
		t.Cleanup(shell.Kill)
		cluster.Await(t, func() error {
			ended := false
			select {
			case <-shell.Done():
				if ended = true; s.stays || shell.Wait() != nil {
					t.Fatalf("%s ended with %v, and printed:\n%s", found[at].where, shell.Wait(), &output)
				}
			default:
			}
			if ended == s.stays || !regexp.MustCompile(s.prints).MatchString(output.String()) {
				return fmt.Errorf("%s should print %q, and has printed:\n%s", found[at].where, s.prints, &output)
			}
			return nil
		})
	}
}
