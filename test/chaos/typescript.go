package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/cli/bundle"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

const (
	// typeScriptGame is the name under which the TypeScript probe is deployed.
	typeScriptGame = "probe-ts"
	// The mean times between two deploys, and between two kills of Node.
	deployGap, nodeKillGap = 4 * time.Second, 3 * time.Second
	// deployLabels is how many builds the deploys choose from, so that some return to an earlier one.
	deployLabels = 8
	// deployTimeout allows for a trial on a busy machine.
	deployTimeout = 6 * time.Second

	deployFault, killNodeFault = "deploy", "kill node"
)

// deploy makes a build of the TypeScript probe current, and does not wait for its rooms.
func (r *run) deploy(label int) error {
	dir, err := os.MkdirTemp(r.data(""), "source-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := probe.TypeScript{Name: typeScriptGame, Label: fmt.Sprint(label)}.Write(dir)
	if err != nil {
		return err
	}
	built, err := bundle.Game(file, bundle.Options{})
	if err != nil {
		return err
	}
	return r.callOperatorWithin(r.life, deployTimeout, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
		stream, err := operator.UploadBuild(ctx)
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(built.Code, limits.BundleChunk) {
			_ = stream.Send(&roomdv1.UploadBuildRequest{Chunk: chunk}) // the answer has the error
		}
		stored, err := stream.CloseAndRecv()
		if err == nil {
			_, err = operator.Deploy(ctx, &roomdv1.DeployRequest{Build: stored.GetBuild()})
		}
		return err
	})
}

// harmTypeScript deploys builds and kills Node processes, among the other faults, until ctx ends.
func (r *run) harmTypeScript(ctx context.Context, workers *sync.WaitGroup, seed uint64) {
	repeat := func(stream uint64, gap func() time.Duration, fault string, apply func(*rand.Rand) error) {
		workers.Go(func() {
			for draw := rand.New(rand.NewPCG(seed, ^stream)); pause(ctx, between(draw, gap()/2, 3*gap()/2)); {
				err := apply(draw)
				if r.log.Info("fault", "what", fault, "error", err); err == nil {
					r.history.Fault(fault)
				}
			}
		})
	}
	// Another fault may keep a deploy from getting through.
	repeat(0, func() time.Duration { return deployGap }, deployFault, func(draw *rand.Rand) error { return r.deploy(draw.IntN(deployLabels)) })
	repeat(1, func() time.Duration { return r.paced(nodeKillGap) }, killNodeFault, r.killNode)
}

// killNode kills a Node process of each host, since most have no room.
func (r *run) killNode(draw *rand.Rand) error {
	err := errors.New("no host has a Node process")
	for _, host := range r.all(hostNode) {
		pid := host.pid()
		if pid == 0 {
			continue
		}
		// A second crash, in a process of its own, is rightly blamed on a room.
		if pids := slices.DeleteFunc(cluster.NodesOf(pid), runsAlone); len(pids) > 0 && cluster.Signal(pids[draw.IntN(len(pids))], syscall.SIGKILL) == nil {
			err = nil
		}
	}
	return err
}

func runsAlone(pid int) bool {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return bytes.Contains(command, []byte("--alone"))
}

// rolledOut is nil once every room that should be on the current build is, and no build was stopped for failing.
func (r *run) rolledOut() error {
	return r.callOperator(r.life, func(ctx context.Context, operator roomdv1.OperatorServiceClient) error {
		listed, err := operator.ListBuilds(ctx, &roomdv1.ListBuildsRequest{Game: typeScriptGame})
		for _, build := range listed.GetBuilds() {
			if rollout := build.GetRollout(); rollout.GetMoving()+rollout.GetBlocked() > 0 || len(build.GetProblems()) > 0 || build.GetDetail() != "" {
				return fmt.Errorf("a build is %v", build)
			}
		}
		return err
	})
}
