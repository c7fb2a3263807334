//go:build tools

package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTypeScriptOverJSON(t *testing.T)   { conform(t, startNode(t, "json"), overHTTP...) }
func TestTypeScriptOverBinary(t *testing.T) { conform(t, startNode(t, "binary"), overHTTP...) }

// sdkFolder gives the TypeScript SDK's folder, with its packages installed.
func sdkFolder(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(cluster.Must(cluster.Root())(t), "sdk", "ts")
	// `go test` notes what a test opens, and would otherwise repeat a cached pass after the source changed.
	for _, source := range []string{".", "src", "src/binary", "test"} {
		cluster.Must(os.ReadDir(filepath.Join(dir, source)))(t)
	}
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		run(t, dir, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund")
	}
	return dir
}

// run runs a program to its end, and returns its standard output.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s\n%s", program, strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// nodeDriver speaks to sdk/ts/test/driver.ts, one JSON value a line.
type nodeDriver struct {
	exited chan struct{}

	writing  sync.Mutex
	requests *json.Encoder

	mu      sync.Mutex
	reports []func(event) // by device
	replies []chan line   // by request
}

// line is a reply, or an event of a device.
type line struct {
	ID, Device int
	Value      json.RawMessage
	Error      *client.Error
	Event      *event
}

func startNode(t *testing.T, transport string) *nodeDriver {
	cmd := exec.Command("node", "test/driver.ts", transport)
	cmd.Dir, cmd.Stderr = sdkFolder(t), os.Stderr
	stdin, stdout := cluster.Must(cmd.StdinPipe())(t), cluster.Must(cmd.StdoutPipe())(t)
	cluster.Check(t, cmd.Start())
	n := &nodeDriver{requests: json.NewEncoder(stdin), exited: make(chan struct{})}
	go func() {
		defer close(n.exited)
		if err := errors.Join(n.read(stdout), cmd.Wait()); err != nil {
			t.Errorf("node: %v", err)
		}
	}()
	t.Cleanup(func() {
		_ = stdin.Close()
		select {
		case <-n.exited:
		case <-time.After(cluster.Patience):
			t.Error("closed clients keep Node running")
			_ = cmd.Process.Kill()
			<-n.exited
		}
	})
	return n
}

func (n *nodeDriver) read(stdout io.Reader) error {
	for lines := json.NewDecoder(stdout); lines.More(); {
		var l line
		if err := lines.Decode(&l); err != nil {
			return err
		}
		n.mu.Lock()
		if l.Event != nil {
			n.reports[l.Device](*l.Event)
		} else {
			n.replies[l.ID] <- l
		}
		n.mu.Unlock()
	}
	return nil
}

func (*nodeDriver) addr(router *cluster.Process) string { return router.HTTP }

func (n *nodeDriver) device(report func(event)) device {
	n.mu.Lock()
	defer n.mu.Unlock()
	number := len(n.reports)
	n.reports = append(n.reports, report)
	return func(ctx context.Context, req request) (json.RawMessage, error) { return n.do(ctx, number, req) }
}

func (n *nodeDriver) do(ctx context.Context, device int, req request) (json.RawMessage, error) {
	reply := make(chan line, 1)
	n.mu.Lock()
	id := len(n.replies)
	n.replies = append(n.replies, reply)
	n.mu.Unlock()

	deadline, _ := ctx.Deadline()
	n.writing.Lock()
	err := n.requests.Encode(struct {
		request
		ID         int   `json:"id"`
		Device     int   `json:"device"`
		PatienceMs int64 `json:"patienceMs"`
	}{req, id, device, max(0, time.Until(deadline).Milliseconds())})
	n.writing.Unlock()
	if err != nil {
		return nil, err
	}
	// The SDK is left to notice the deadline itself, and to say why it gave up.
	select {
	case l := <-reply:
		if l.Error != nil {
			return nil, l.Error
		}
		return l.Value, nil
	case <-n.exited:
		return nil, errors.New("node has exited")
	case <-time.After(time.Until(deadline) + cluster.Patience):
		return nil, fmt.Errorf("node has not replied to %s", req.Op)
	}
}
