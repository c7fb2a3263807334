package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/embedded"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/process"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

// The hidden commands of roomd that run its children.
const (
	RouterCommand = "dev-router"
	HostCommand   = "dev-host"

	ServeRouterCommand = "serve-router"
	ServeHostCommand   = "serve-host"
)

// maxChildren bounds the routers, and again the hosts.
const maxChildren = 64

// Config describes a cluster.
type Config struct {
	// DataDir defaults to devfile.DefaultDir.
	DataDir string
	// Hosts may be 0.
	Hosts int
	// Routers must be at least 1.
	Routers int
	// GRPC and HTTP are the first router's addresses, on loopback unless in production.
	// Empty, or with port 0, they get free ports, as further routers do.
	GRPC, HTTP string
	// Production, if set, makes it the cluster of `roomd serve`.
	Production *Production
	// NoRespawn leaves a dead child dead.
	NoRespawn bool
	// Inspect lets a debugger hold a host for any time.
	Inspect bool
	// Watch replaces the hosts whenever the source of HostCommand is saved, or in production its program.
	Watch bool
	// HostCommand runs a host. It defaults to roomd's own, with the stock games.
	HostCommand []string
	// Game, if set, is a TypeScript game for the hosts to run.
	Game *Game
	// Executable is the roomd command. It defaults to this process's.
	Executable string
	// LogLevel is the children's --log-level. It defaults to warn.
	LogLevel string
	// Output gets the children's output and a line when one dies. Nil drops it.
	Output io.Writer
	// CheckStores, if set, may refuse the stores of a folder, at these addresses, before any child starts.
	CheckStores func(ctx context.Context, dir, etcd, nats string) error
	// StoreDrain writes a host's drain to the etcd at an address. Watch needs it, except in production.
	StoreDrain func(ctx context.Context, etcd, host string, drain *clusterpb.DrainRecord) error
}

// Game is what a cluster needs to know of a TypeScript game.
type Game struct {
	// File is an absolute path. Routers serve the page beside it.
	File string
	// InspectPort is the first host's under Config.Inspect, or 0 for any.
	InspectPort int
	// Deploy is called before the cluster is ready, and returns the room types to wait for.
	// It may keep logf, which prints to Config.Output.
	Deploy func(ctx context.Context, file devfile.File, logf func(format string, args ...any)) (types []string, _ error)
	// Format, if set, rewrites a line of a child's output. Children then log in JSON.
	Format func(line string) []string
}

// Check reports what Start would refuse before it touches anything.
func (c *Config) Check() error { return new(*c).normalize() }

func (c *Config) normalize() (err error) {
	if c.Hosts < 0 || c.Hosts > maxChildren {
		return fmt.Errorf("--hosts is %d: choose 0 to %d", c.Hosts, maxChildren)
	}
	if c.Routers < 1 || c.Routers > maxChildren {
		return fmt.Errorf("--routers is %d: choose 1 to %d", c.Routers, maxChildren)
	}
	if c.Hosts == 0 && len(c.HostCommand) > 0 {
		return fmt.Errorf("--hosts is 0, so the host command %q would never run", c.HostCommand[0])
	}
	if c.Hosts == 0 && c.Game != nil {
		return fmt.Errorf("--hosts is 0, so %s would never run", filepath.Base(c.Game.File))
	}
	if c.Watch && len(c.HostCommand) == 0 {
		return errors.New("--watch needs a host command to run again, as in: roomd dev --watch -- go run ./mygame")
	}
	pin := pin
	if c.Production != nil {
		pin = c.Production.pin
	}
	if c.GRPC, err = pin("--grpc", c.GRPC); err != nil {
		return err
	}
	if c.HTTP, err = pin("--http", c.HTTP); err != nil {
		return err
	}
	if c.GRPC == c.HTTP {
		return fmt.Errorf("--grpc and --http are both %s: give them different ports", c.GRPC)
	}
	if c.Inspect {
		c.HostCommand = debuggable(c.HostCommand)
	}
	c.DataDir = cmp.Or(c.DataDir, devfile.DefaultDir)
	if err := c.checkPeers(); err != nil {
		return err
	}
	c.LogLevel = cmp.Or(c.LogLevel, "warn")
	if c.Executable == "" {
		if c.Executable, err = os.Executable(); err != nil {
			return fmt.Errorf("find the roomd command: %w", err)
		}
	}
	return nil
}

// pin makes a router's address exact, so that it keeps its port when it is restarted.
func pin(flag, addr string) (string, error) {
	parsed, err := embedded.Loopback(addr)
	if err != nil {
		return "", fmt.Errorf("%s %w: a dev cluster serves only this machine", flag, err)
	}
	if parsed.Port() == 0 {
		return embedded.FreeAddr(parsed.Addr().String())
	}
	return parsed.String(), nil
}

// awaitFree reports an address that is in use, and stays so for longer than a
// killed cluster's router would hold it.
func awaitFree(ctx context.Context, flag, addr string) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	return retry(ctx, func() error { return checkFree(flag, addr) })
}

func checkFree(flag, addr string) error {
	listener, err := process.Listen(flag, addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

// retry runs try until it succeeds, or returns its last error when ctx ends.
func retry(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil || !task.Sleep(ctx, 10*time.Millisecond) {
			return err
		}
	}
}
