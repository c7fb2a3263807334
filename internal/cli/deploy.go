package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cli/bundle"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

// trialTimeout is the least time that an upload and a trial get, whatever --timeout says.
const trialTimeout = 5 * time.Minute

type deployCommand struct {
	Game     string `help:"The game's file, or with --rollback or --remove its name." arg:"" name:"game"`
	DryRun   bool   `help:"Only try the build against the rooms' snapshots."`
	Rollback bool   `help:"Go back to the game's previous build." xor:"action"`
	Remove   bool   `help:"Forget a game that has no open room, with its builds and room types." xor:"action"`
}

func (*deployCommand) Help() string {
	return "The build is first tried against the snapshot of every room that would move to it. If it cannot start, or would drop state, " +
		"it is refused and nothing changes. Otherwise the command returns when the rooms have moved. Interrupting it does not stop them."
}

type deployView struct {
	buildView
	Tried  uint32 `json:"tried"`
	DryRun bool   `json:"dryRun"`
}

func (c *deployCommand) Run(ctx context.Context, env *Env) error {
	conn, err := env.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	if c.Remove {
		return c.remove(ctx, env, conn)
	}
	req := &roomdv1.DeployRequest{DryRun: c.DryRun, Rollback: c.Rollback}
	if c.Rollback {
		req.Build, err = previousBuild(ctx, conn, c.Game)
	} else {
		req.Build, err = c.upload(ctx, env, conn)
	}
	if err != nil {
		return err
	}
	resp, err := conn.deploy(ctx, req)
	if c.Rollback && len(refusedRooms(err)) > 0 && strings.Contains(err.Error(), "restore state") {
		return fmt.Errorf("%w\nto go back, deploy the old code with the version, kinds and fields that the rooms have now", err)
	} else if err != nil {
		return err
	}
	build := resp.GetBuild()
	verdict := fmt.Sprintf("Build %s of %s starts, and resumes the snapshots of %s.", build.GetId(), build.GetGame(), plural(int(resp.GetTried()), "room"))
	if c.DryRun {
		return env.print(deployView{viewBuild(build), resp.GetTried(), true}, [][]string{{verdict + " Nothing has changed."}})
	}
	progress := func(line string) { _, _ = fmt.Fprintln(env.Stderr, escape(line)) }
	progress(verdict)
	if build, err = conn.followRollout(ctx, build, progress); err != nil {
		return err
	}
	return env.print(deployView{viewBuild(build), resp.GetTried(), false}, [][]string{{deployed(build)}})
}

func deployed(build *roomdv1.Build) string {
	text := fmt.Sprintf("%s is on build %s, with %s.", build.GetGame(), build.GetId(), plural(int(build.GetRooms()), "room"))
	if n := build.GetRollout().GetFinishing(); n > 0 {
		text += fmt.Sprintf(" %s will play out on older builds (on_drain: finish).", plural(int(n), "room"))
	}
	if len(build.GetTypes()) == 0 {
		return text + " It declares no room type, so it has only those from roomd types apply."
	}
	return text + " Room types: " + strings.Join(build.GetTypes(), ", ") + "."
}

func (c *deployCommand) upload(ctx context.Context, env *Env, conn *Conn) (string, error) {
	built, err := bundle.Game(c.Game, bundle.Options{})
	for _, warning := range built.Warnings {
		_, _ = fmt.Fprintln(env.Stderr, "warning:", escape(warning))
	}
	if err != nil {
		return "", err
	}
	return conn.upload(ctx, built.Code)
}

func (c *deployCommand) remove(ctx context.Context, env *Env, conn *Conn) error {
	if c.DryRun {
		return errors.New("--dry-run does not go with --remove")
	}
	if _, err := call(ctx, conn, roomdv1.NewOperatorServiceClient, roomdv1.OperatorServiceClient.RemoveGame, &roomdv1.RemoveGameRequest{Game: c.Game}); err != nil {
		return err
	}
	return env.print(map[string]string{"removed": c.Game}, [][]string{{c.Game + " is no longer deployed."}})
}

func previousBuild(ctx context.Context, conn *Conn, game string) (string, error) {
	builds, err := conn.builds(ctx, game)
	if err != nil {
		return "", err
	}
	for _, build := range builds {
		if build.GetState() == roomdv1.BuildState_BUILD_STATE_PREVIOUS {
			return build.GetId(), nil
		}
	}
	return "", fmt.Errorf("%s has no earlier build to go back to", game)
}

// upload stores a bundle, and returns the id of the build.
func (c *Conn) upload(ctx context.Context, code []byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, max(c.timeout, trialTimeout))
	defer cancel()
	stream, err := roomdv1.NewOperatorServiceClient(c).UploadBuild(ctx)
	for chunk := range slices.Chunk(code, limits.BundleChunk) {
		if err == nil {
			err = stream.Send(&roomdv1.UploadBuildRequest{Chunk: chunk})
		}
	}
	var resp *roomdv1.UploadBuildResponse
	if err == nil || errors.Is(err, io.EOF) { // the router has ended the stream, and its answer says why
		resp, err = stream.CloseAndRecv()
	}
	return resp.GetBuild(), c.explain(err)
}

// deploy tries an uploaded build and makes it current. It does not wait for rooms to move.
func (c *Conn) deploy(ctx context.Context, req *roomdv1.DeployRequest) (*roomdv1.DeployResponse, error) {
	usual := c.timeout
	defer func() { c.timeout = usual }()
	c.timeout = max(usual, trialTimeout)
	return call(ctx, c, roomdv1.NewOperatorServiceClient, roomdv1.OperatorServiceClient.Deploy, req)
}
