package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/roomd-dev/roomd/internal/cli/local"
	"github.com/roomd-dev/roomd/internal/host/node"
)

// runCluster starts a cluster on this machine, and stops it when run returns. The context of run ends at one of the signals.
func runCluster(ctx context.Context, env *Env, config local.Config, signals []os.Signal, run func(context.Context, *local.Cluster) error) error {
	if err := checkDefaultFolder(env, config.Production != nil); err != nil {
		return err
	}
	ctx, release := signal.NotifyContext(ctx, signals...)
	defer release()
	// A pipe whose reader took the same Ctrl-C must not cost the rooms.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	// Some wrappers deliver one signal twice, so only a later one ends the process at once.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, release) })()
	for rested := false; ; rested = true {
		err := runOnce(ctx, env, config, run)
		if ctx.Err() != nil && (local.Passing(err) || rested && errors.Is(err, errInterrupted)) {
			return nil // its rooms are saved
		} else if !local.Passing(err) {
			return err
		}
		_, _ = fmt.Fprintf(env.Stderr, "%s\nThis machine has stopped its rooms, and starts again as soon as it can.\n", escapeLines(err.Error()))
	}
}

func runOnce(ctx context.Context, env *Env, config local.Config, run func(context.Context, *local.Cluster) error) error {
	cluster, err := local.Start(ctx, config)
	if err != nil && ctx.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return err
	}
	running, cancel := cluster.UntilFailed(ctx)
	defer cancel()
	if err := run(running, cluster); err != nil || cluster.Failure() != nil {
		return errors.Join(cmp.Or(cluster.Failure(), err), cluster.Stop())
	}
	if config.Production != nil && config.Production.Peers != nil {
		_, _ = fmt.Fprintln(env.Stderr, "Stopping. Open rooms are saved, and resume on the other machines, or once two run again.")
	} else {
		_, _ = fmt.Fprintln(env.Stderr, "Stopping. Open rooms are saved, and resume at the next start.")
	}
	return cluster.Stop()
}

var gameExtensions = []string{".ts", ".mts", ".tsx", ".js", ".mjs"}

// sortArguments tells a game from the first word of a host command, which the parser cannot.
func sortArguments(first string, rest, args []string) (game string, command []string, _ error) {
	if first == "" {
		return "", rest, nil
	}
	dashes := slices.Index(args, "--")
	afterDashes := dashes >= 0 && len(args)-dashes-1 > len(rest)
	switch info, err := os.Stat(first); {
	case afterDashes:
	case slices.Contains(gameExtensions, strings.ToLower(filepath.Ext(first))):
		if len(rest) > 0 && dashes < 0 {
			return "", nil, fmt.Errorf("%q follows the game: give one game, and put -- before a host command", rest[0])
		}
		return first, rest, nil
	case err == nil && info.IsDir() && len(rest) == 0:
		return "", nil, fmt.Errorf("%s is a folder: name the game's file, such as %s, or put a host command after --", first, filepath.Join(first, "game.ts"))
	}
	return "", append([]string{first}, rest...), nil
}

// checkGame reports a TypeScript game that is not there, or that no Node could run.
func checkGame(ctx context.Context, file, program string) error {
	if _, err := os.Stat(file); err != nil {
		return fmt.Errorf("read the game: %w; roomd init DIR writes a new one", err)
	}
	if _, err := node.Find(ctx, node.Options{Program: program}); err != nil && ctx.Err() != nil {
		return errInterrupted
	} else if err != nil {
		return fmt.Errorf("a TypeScript game needs Node %s or later, on the PATH or named by ROOMD_NODE: %w", node.Oldest, err)
	}
	return nil
}

// checkDefaultFolder keeps `roomd dev` and `roomd serve` out of each other's data, unless the user names it.
// Otherwise a backend could pay for matches that a developer played, or a save be deployed to players.
func checkDefaultFolder(env *Env, production bool) error {
	_, devErr := os.Stat(filepath.Join(env.Dir(), "key"))
	_, serveErr := os.Stat(local.ServePath(env.Dir(), "key"))
	owner := "roomd dev"
	switch {
	case env.DataDir != "":
		return nil
	case !production && serveErr == nil:
		owner = "roomd serve"
	case !production || devErr != nil || serveErr == nil:
		return nil
	}
	return fmt.Errorf("%s holds the rooms and events of %s: choose another folder with --data-dir, or give --data-dir %[1]s to use them", env.Dir(), owner)
}
