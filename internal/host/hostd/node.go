package hostd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/roomd-dev/roomd/internal/host"
	"github.com/roomd-dev/roomd/internal/host/node"
)

const (
	minHeapMiB   = 64 // twice this must hold Node itself
	maxProcesses = 64
	// By default a build gets a process for every second core, up to this many.
	defaultProcesses = 4
)

// NodeFlags say how deployed TypeScript games are run.
type NodeFlags struct {
	Node          string   `help:"The Node program for TypeScript games, or none (default: node, if it is on the PATH)." placeholder:"FILE"`
	NodeHeapMiB   int      `help:"The heap limit of each Node process." default:"512" name:"node-heap-mib"`
	NodeProcesses int      `help:"How many Node processes share each build's rooms (default: one for every second core, up to 4)." placeholder:"N"`
	GameEnv       []string `help:"Names of environment variables to pass to TypeScript games, separated by commas. They get no others." placeholder:"NAME"`
}

// configure finds Node. A host that was not asked for one starts without it.
func (f NodeFlags) configure(ctx context.Context, config *host.Config, inspectPort int, idle time.Duration) (err error) {
	switch {
	case f.NodeHeapMiB < minHeapMiB:
		return fmt.Errorf("--node-heap-mib is %d: it must be at least %d", f.NodeHeapMiB, minHeapMiB)
	case f.NodeProcesses < 0 || f.NodeProcesses > maxProcesses:
		return fmt.Errorf("--node-processes is %d: choose 1 to %d", f.NodeProcesses, maxProcesses)
	case f.Node == "none":
		config.NoNode = "it was started with --node none"
		return nil
	}
	options := node.Options{
		Program: f.Node, HeapMiB: f.NodeHeapMiB, Processes: f.NodeProcesses, IdleLife: idle,
		Debugging: config.Debugging, InspectPort: inspectPort, AllOutput: config.Development,
	}
	if options.Processes == 0 {
		options.Processes = min(max(runtime.GOMAXPROCS(0)/2, 1), defaultProcesses)
	}
	for _, name := range f.GameEnv {
		value, set := os.LookupEnv(name)
		if !set {
			return fmt.Errorf("--game-env names %q, which is not set in this host's environment", name)
		}
		options.Env = append(options.Env, name+"="+value)
	}
	if config.Node, err = node.Find(ctx, options); err == nil {
		return nil
	} else if f.Node != "" {
		return fmt.Errorf("--node: %w", err)
	}
	if config.NoNode = err.Error(); errors.Is(err, exec.ErrNotFound) {
		config.NoNode = "it has no Node: install Node " + node.Oldest + " or later, or give --node"
	}
	config.Log.Info("this host runs only its Go games", "why", config.NoNode)
	return nil
}
