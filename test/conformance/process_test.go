package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
)

var (
	driverCommand = flag.String("driver", "", "for TestDriver: the `command` that runs a driver, split at spaces, with absolute paths")
	driverPort    = flag.String("driver-port", "http", "which of a router's addresses that driver gets: http or grpc")
)

// TestDriver runs the scenarios on a client from outside this repository.
func TestDriver(t *testing.T) {
	command := strings.Fields(*driverCommand)
	if len(command) == 0 {
		t.Skip("no -driver is given")
	}
	cmd := exec.Command(command[0], command[1:]...)
	switch *driverPort {
	case "http":
		conform(t, startDriver(t, cmd, false), overHTTP...)
	case "grpc":
		conform(t, startDriver(t, cmd, true))
	default:
		t.Fatalf("-driver-port is %q: choose http or grpc", *driverPort)
	}
}

// processDriver drives a client in another process, with the lines that doc.go specifies.
type processDriver struct {
	overGRPC bool
	exited   chan struct{}

	writing  sync.Mutex
	requests *json.Encoder

	mu      sync.Mutex
	reports []func(event) // by device
	replies []chan line   // by request
}

// line is a reply, or an event of a device.
type line struct {
	ID, Device uint32
	Value      json.RawMessage
	Error      *client.Error
	Event      *event
}

func startDriver(t *testing.T, cmd *exec.Cmd, overGRPC bool) *processDriver {
	cmd.Stderr = os.Stderr
	stdin, stdout := cluster.Must(cmd.StdinPipe())(t), cluster.Must(cmd.StdoutPipe())(t)
	cluster.Check(t, cmd.Start())
	p := &processDriver{overGRPC: overGRPC, requests: json.NewEncoder(stdin), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		err := p.read(stdout)
		if err != nil {
			_ = cmd.Process.Kill()
		}
		if err := errors.Join(err, cmd.Wait()); err != nil {
			t.Errorf("the driver: %v", err)
		}
	}()
	t.Cleanup(func() {
		_ = stdin.Close()
		select {
		case <-p.exited:
		case <-time.After(cluster.Timeout):
			t.Error("the driver still runs, though its clients are closed and its input has ended")
			_ = cmd.Process.Kill()
			<-p.exited
		}
	})
	return p
}

func (p *processDriver) read(stdout io.Reader) error {
	for lines := json.NewDecoder(stdout); lines.More(); {
		var l line
		if err := lines.Decode(&l); err != nil {
			return fmt.Errorf("read its standard output, which must hold only replies and events: %w", err)
		}
		if err := p.deliver(l); err != nil {
			return err
		}
	}
	return nil
}

func (p *processDriver) deliver(l line) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case l.Event != nil && int(l.Device) < len(p.reports):
		p.reports[l.Device](*l.Event)
	case l.Event != nil:
		return fmt.Errorf("an event names device %d, which no request has named", l.Device)
	case int(l.ID) < len(p.replies) && p.replies[l.ID] != nil:
		p.replies[l.ID] <- l
		p.replies[l.ID] = nil
	default:
		return fmt.Errorf("a reply has the id %d, for which no request is waiting", l.ID)
	}
	return nil
}

func (p *processDriver) addr(router *cluster.Process) string {
	if p.overGRPC {
		return router.GRPC
	}
	return router.HTTP
}

func (p *processDriver) device(report func(event)) device {
	p.mu.Lock()
	defer p.mu.Unlock()
	number := len(p.reports)
	p.reports = append(p.reports, report)
	return func(ctx context.Context, req request) (json.RawMessage, error) { return p.do(ctx, number, req) }
}

func (p *processDriver) do(ctx context.Context, device int, req request) (json.RawMessage, error) {
	reply := make(chan line, 1)
	p.mu.Lock()
	id := len(p.replies)
	p.replies = append(p.replies, reply)
	p.mu.Unlock()

	deadline, _ := ctx.Deadline()
	p.writing.Lock()
	err := p.requests.Encode(struct {
		request
		ID        int   `json:"id"`
		Device    int   `json:"device"`
		TimeoutMs int64 `json:"timeoutMs"`
	}{req, id, device, max(0, time.Until(deadline).Milliseconds())})
	p.writing.Unlock()
	if err != nil {
		return nil, err
	}
	// The SDK is left to notice the deadline itself, and to report why it gave up.
	select {
	case l := <-reply:
		if l.Error != nil {
			return nil, l.Error
		}
		return l.Value, nil
	case <-p.exited:
		return nil, errors.New("the driver has exited")
	case <-time.After(time.Until(deadline) + cluster.Timeout):
		return nil, fmt.Errorf("the driver has not replied to %s", req.Op)
	}
}
