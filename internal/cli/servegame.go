package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/roomd-dev/roomd/internal/cli/bundle"
	"github.com/roomd-dev/roomd/internal/cli/local"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// serveGame deploys the TypeScript game of `roomd serve` when its source has changed. If
// it did so at every start, a reboot would undo a later `roomd deploy`, or a rollback.
type serveGame struct {
	file, absolute string
	env            *Env
	queues         *gameQueues
	// shared means that other machines deploy too. One that has been away may have an older file than theirs.
	shared bool
}

// lastDeploy is what a data folder remembers of that.
type lastDeploy struct {
	Game string `json:"game"`
	// Source is a hash of the game's files. The bundle's would also change with roomd.
	Source string `json:"source"`
}

func newServeGame(ctx context.Context, env *Env, file, node string) (*serveGame, error) {
	if err := checkGame(ctx, file, node); err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(file)
	return &serveGame{file: file, absolute: absolute, env: env, queues: queuesBeside(file, local.ServePath(env.Dir(), "queues.json"))}, err
}

// start fails only if that would leave the cluster with no game at all.
func (g *serveGame) start(ctx context.Context, file devfile.File, logf func(string, ...any)) (types []string, _ error) {
	conn, err := g.env.dialOwn(file)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	builds, err := conn.builds(ctx, "")
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(g.recordFile()); err == nil && g.shared && len(builds) > 0 {
		logf("the cluster's build stays current: to ship a change to %s, send SIGHUP or run roomd deploy", escape(g.file))
		return nil, nil
	}
	build, err := g.deploy(ctx, conn, builds, logf)
	if err != nil && len(builds) > 0 && ctx.Err() == nil {
		g.printFailure(logf, err)
		build, err = nil, nil
	}
	if err == nil && (!g.shared || len(builds) == 0) {
		g.queues.apply(ctx, conn, logf)
	}
	return build.GetTypes(), err
}

// reload deploys under live play, and prints how that went.
func (g *serveGame) reload(ctx context.Context, cluster *local.Cluster) {
	defer debug.FreeOSMemory()
	conn, err := g.env.dialOwn(cluster.File())
	if err != nil {
		g.printFailure(cluster.Logf, err)
		return
	}
	defer conn.Close()
	var build *roomdv1.Build
	builds, err := conn.builds(ctx, "")
	if err == nil {
		build, err = g.deploy(ctx, conn, builds, cluster.Logf)
	}
	if err != nil {
		g.printFailure(cluster.Logf, err)
	} else if build, err = conn.followRollout(ctx, build, func(line string) { cluster.Logf("%s", escape(line)) }); err != nil {
		cluster.Logf("%s", escapeLines(err.Error()))
	} else {
		cluster.Logf("%s", escape(deployed(build)))
	}
	g.queues.apply(ctx, conn, cluster.Logf)
}

func (g *serveGame) recordFile() string { return local.ServePath(g.env.Dir(), "deployed.json") }

func (g *serveGame) printFailure(logf func(string, ...any), err error) {
	logf("%s\n%s is not deployed, and the current build plays on", escapeLines(err.Error()), escape(g.file))
}

// deploy returns the game's current build, which may be one of builds.
func (g *serveGame) deploy(ctx context.Context, conn *Conn, builds []*roomdv1.Build, logf func(string, ...any)) (*roomdv1.Build, error) {
	built, err := bundle.Game(g.file, bundle.Options{})
	if err != nil {
		return nil, err
	}
	source, err := hashFiles(built.Files)
	if err != nil {
		return nil, err
	}
	current := func(game string) *roomdv1.Build {
		for _, build := range builds {
			if build.GetGame() == game && build.GetState() == roomdv1.BuildState_BUILD_STATE_CURRENT {
				return build
			}
		}
		return nil
	}
	var last lastDeploy
	record := g.recordFile()
	data, err := os.ReadFile(record)
	recorded := err == nil && json.Unmarshal(data, &last) == nil
	if build := current(last.Game); build != nil && last.Source == source {
		logf("%s has not changed, so build %s stays current", escape(g.file), build.GetId())
		return build, nil
	}
	for _, warning := range built.Warnings {
		logf("warning: %s", escape(warning))
	}
	id, err := conn.upload(ctx, built.Code)
	if err != nil {
		return nil, err
	}
	// A folder with builds and no record was restored or has joined a cluster, and its builds may be newer than the file. A dry run names the game.
	resp, err := conn.deploy(ctx, &roomdv1.DeployRequest{Build: id, DryRun: !recorded && len(builds) > 0})
	if err != nil {
		return nil, err
	}
	build := resp.GetBuild()
	switch held := current(build.GetGame()); {
	case recorded || len(builds) == 0:
	case held != nil && held.GetDeployedBy() != "dev":
		build = held
	default:
		if resp, err = conn.deploy(ctx, &roomdv1.DeployRequest{Build: id}); err != nil {
			return nil, err
		}
		build = resp.GetBuild()
	}
	if build.GetId() == id {
		logf("deployed %s as build %s", escape(g.file), id)
	} else {
		logf("the data folder already has build %s, which stays current: to replace it, run roomd deploy %s", build.GetId(), escape(devfile.Quote(g.file)))
	}
	if err := devfile.WriteJSON(record, lastDeploy{build.GetGame(), source}); err != nil {
		logf("%v", err)
	}
	return build, nil
}

func hashFiles(files []string) (string, error) {
	hash := sha256.New()
	for _, file := range slices.Sorted(slices.Values(files)) {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", fmt.Errorf("read the game: %w", err)
		}
		_, _ = fmt.Fprintf(hash, "%d:%s", len(data), data)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func escapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return strings.Join(lines, "\n")
}
