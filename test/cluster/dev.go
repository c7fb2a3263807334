package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/base/auth"
	"github.com/roomd-dev/roomd/internal/process/child"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// DevOptions says how to start `roomd dev`. It always gets a temporary data
// folder, and free ports unless its flags name others.
type DevOptions struct {
	// Serve runs `roomd serve` instead.
	Serve bool
	// Binary is the roomd command. It defaults to one built from this module.
	Binary string
	// WorkDir defaults to the module's root.
	WorkDir string
	// Flags are such as "--hosts=3" or "--no-respawn".
	Flags []string
	Env   []string
	// HostCommand goes after "--".
	HostCommand []string
}

// Dev is a real `roomd dev`, or `roomd serve`. Its Process is the newest run.
type Dev struct {
	*API
	*Process
	// Dir is its data folder.
	Dir string
	// Options may be changed before Restart.
	Options DevOptions

	runs []*Process
}

// StartDev starts `roomd dev` and waits until it is ready. The caller closes it.
func StartDev(ctx context.Context, options DevOptions) (*Dev, error) {
	dir, err := os.MkdirTemp("", "roomd-dev-")
	if err != nil {
		return nil, err
	}
	d := &Dev{Dir: dir, Options: options}
	if err := d.Restart(ctx); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Restart starts `roomd dev` again on the same folder, after Stop or Kill. Its
// routers have new addresses, which the API follows.
func (d *Dev) Restart(ctx context.Context) error {
	roomd := d.Options.Binary
	root, err := Root()
	if roomd == "" && err == nil {
		roomd, err = Build("./cmd/roomd")
	}
	if err != nil {
		return err
	}
	name := "dev"
	if d.Options.Serve {
		name = "serve"
	}
	command := slices.Concat([]string{roomd, name, "--data-dir", d.Dir, "--grpc=127.0.0.1:0", "--http=127.0.0.1:0"}, d.Options.Flags)
	if len(d.Options.HostCommand) > 0 {
		command = slices.Concat(command, []string{"--"}, d.Options.HostCommand)
	}
	stale, _ := d.File()
	run, err := startProcess("roomd "+name, child.Spec{Command: command, Dir: cmp.Or(d.Options.WorkDir, root), Env: d.Options.Env})
	if err != nil {
		return err
	}
	d.Process, d.runs = run, append(d.runs, run)
	file, err := run.AwaitDevFile(ctx, d.Dir, stale)
	if err != nil {
		return fmt.Errorf("start roomd %s: %w\n%s", name, err, d.Log())
	}
	if d.API == nil {
		key, err := auth.LoadKey(file.KeyFile)
		if err != nil {
			return err
		}
		if d.API, err = newAPI(key, file.TLS()); err != nil {
			return err
		}
	}
	d.setRouters(d.Addrs())
	return nil
}

// AwaitDevFile waits for a dev.json in dir other than the one that a killed run left.
func (p *Process) AwaitDevFile(ctx context.Context, dir string, stale devfile.File) (devfile.File, error) {
	// A host command may have to compile first.
	ctx, cancel := context.WithTimeout(ctx, 5*Timeout)
	defer cancel()
	for {
		if file, err := devfile.Read(dir); err == nil && len(file.Routers) > 0 && !slices.Equal(file.Routers, stale.Routers) {
			return file, nil
		}
		select {
		case <-ctx.Done():
			return devfile.File{}, ctx.Err()
		case <-p.Done():
			return devfile.File{}, errors.Join(errors.New("it ended before it was ready"), p.Wait())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// File reads dev.json.
func (d *Dev) File() (devfile.File, error) { return devfile.Read(d.Dir) }

// Addrs lists the gRPC addresses of the routers in dev.json.
func (d *Dev) Addrs() (addrs []string) {
	file, _ := d.File()
	for _, router := range file.Routers {
		addrs = append(addrs, router.GRPC)
	}
	return addrs
}

// Stop sends SIGTERM and waits for the end. The error is nil for exit status 0.
func (d *Dev) Stop() error {
	if err := d.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return d.Wait()
}

// CutPower kills every process of the cluster, as if at one moment, and waits until they are gone.
// Restart then brings the router back on the same addresses.
func (d *Dev) CutPower(t testing.TB) {
	t.Helper()
	file := Must(d.File())(t)
	pids := []int{d.PID, file.Routers[0].PID}
	for _, host := range file.Hosts {
		pids = append(pids, host.PID)
	}
	for _, pid := range pids {
		Check(t, Freeze(pid))
	}
	for _, pid := range pids {
		_ = Signal(pid, os.Kill) // a child may have died with its parent
	}
	AwaitGone(t, pids...)
	d.Options.Flags = append(d.Options.Flags, "--grpc="+file.Routers[0].GRPC, "--http="+file.Routers[0].HTTP)
}

// Command prepares a roomd command against this cluster, for one that streams.
func (d *Dev) Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	return Command(ctx, append([]string{"--data-dir", d.Dir}, args...)...)
}

// Run runs a roomd command against this cluster, as the function Run does.
func (d *Dev) Run(ctx context.Context, args ...string) (string, error) {
	return Run(ctx, append([]string{"--data-dir", d.Dir}, args...)...)
}

// Logs is what every run has printed.
func (d *Dev) Logs() string { return logs(d.runs) }

// Close kills the cluster and removes its folder.
func (d *Dev) Close() error {
	if d.API != nil {
		_ = d.Conn.Close()
	}
	for _, run := range d.runs {
		run.Kill()
	}
	return os.RemoveAll(d.Dir)
}

// Command prepares a roomd command, which is killed when ctx ends.
func Command(ctx context.Context, args ...string) (*exec.Cmd, error) {
	roomd, err := Build("./cmd/roomd")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, roomd, args...)
	cmd.Env, cmd.WaitDelay = environment(nil), time.Second
	return cmd, nil
}

// Run runs a roomd command to its end and returns its standard output. If it
// fails, the error holds its standard error.
func Run(ctx context.Context, args ...string) (string, error) { return RunBehind(ctx, nil, args...) }

// RunBehind is Run behind a wrapper such as nsenter.
func RunBehind(ctx context.Context, wrapper []string, args ...string) (string, error) {
	if _, err := Build("./cmd/roomd"); err != nil { // before the clock starts
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	cmd, err := Command(ctx, args...)
	if err != nil {
		return "", err
	}
	if len(wrapper) > 0 {
		cmd.Args = slices.Concat(wrapper, cmd.Args)
		cmd.Path, cmd.Err = exec.LookPath(wrapper[0])
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, stderr.String())
	}
	return string(out), err
}
