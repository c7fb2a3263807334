package router

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/limits"
	"github.com/roomd-dev/roomd/internal/clusterpb"
	"github.com/roomd-dev/roomd/internal/drain"
	"github.com/roomd-dev/roomd/internal/game/deployment"
	"github.com/roomd-dev/roomd/internal/game/roomtype"
	"github.com/roomd-dev/roomd/internal/presence"
	"github.com/roomd-dev/roomd/internal/snapshot"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

func (s operatorService) UploadBuild(stream roomdv1.OperatorService_UploadBuildServer) error {
	var bundle []byte
	for {
		part, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if bundle = append(bundle, part.GetChunk()...); len(bundle) > limits.Bundle {
			return apierr.New(apierr.Invalid, "the bundle is too large: the limit is %d bytes", limits.Bundle)
		}
	}
	if len(bundle) == 0 {
		return apierr.New(apierr.Invalid, "the bundle is empty")
	}
	id, err := s.logs.PutBundle(stream.Context(), bundle)
	if err != nil {
		return unavailable(err)
	}
	return stream.SendAndClose(&roomdv1.UploadBuildResponse{Build: id})
}

func (s operatorService) Deploy(ctx context.Context, req *roomdv1.DeployRequest) (*roomdv1.DeployResponse, error) {
	if !snapshot.IsBundleID(req.GetBuild()) {
		return nil, apierr.New(apierr.Invalid, "%.64q is not the id of a build, which is 16 hexadecimal digits", req.GetBuild())
	}
	trial, err := s.tryBuild(ctx, req)
	if err != nil {
		return nil, err
	}
	if refusals := trial.GetRefusals(); len(refusals) > 0 {
		return nil, apierr.New(apierr.Refused, "build %s is refused, and nothing has changed:\n%s", req.GetBuild(), strings.Join(refusals, "\n"))
	}
	build := trial.GetBuild()
	build.DeployedAt, build.DeployedBy = timestamppb.Now(), caller(ctx).Subject
	game := build.GetGame().GetName()
	all, err := s.cache.FindDeployments(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	next, err := s.afterDeploy(all, build, req)
	if err != nil {
		return nil, err
	}
	if req.GetDryRun() {
		return &roomdv1.DeployResponse{Build: describeBuild(nil, build), Tried: trial.GetTried()}, nil
	}
	if next != all[game] {
		if err := s.cache.SwapDeployment(ctx, game, all[game], next); err != nil {
			return nil, unavailable(err)
		}
		s.cfg.Log.Info("deploying a build", "game", game, "build", build.GetId(), "by", build.GetDeployedBy())
	}
	listed := s.describeBuilds(game, next)
	i := slices.IndexFunc(listed, func(b *roomdv1.Build) bool { return b.GetId() == build.GetId() })
	return &roomdv1.DeployResponse{Build: listed[i], Tried: trial.GetTried()}, nil
}

// afterDeploy is what a game's deployment becomes, which is itself if the build is current already.
func (r *Router) afterDeploy(all deployment.All, build *clusterpb.DeployedBuild, req *roomdv1.DeployRequest) (*clusterpb.Deployment, error) {
	game := build.GetGame().GetName()
	for _, declared := range r.cache.Types() {
		other := declared.GetType()
		sameName := func(t *roomdv1.RoomType) bool { return t.GetName() == other.GetName() }
		if other.GetGame() != game && slices.ContainsFunc(build.GetTypes(), sameName) {
			return nil, apierr.New(apierr.Refused, "the room type %q belongs to the game %q: give %s's another name", other.GetName(), other.GetGame(), game)
		}
	}
	d := all[game]
	switch {
	case deployment.Current(d).GetId() == build.GetId():
		return d, nil
	case d == nil && len(all) >= limits.DeployedGames:
		return nil, apierr.New(apierr.Refused, "%d games are deployed, which is the limit: remove one with roomd deploy --remove GAME", len(all))
	case !req.GetRollback():
		d = deployment.Deploy(d, build, time.Now())
	case deployment.Find(d, build.GetId()) == nil:
		return nil, apierr.New(apierr.NotFound, "%s has no build %s to go back to", game, build.GetId())
	default:
		d = deployment.RollBack(d, build.GetId(), "", time.Now())
	}
	d.AtOnce = req.GetAtOnce()
	if d = deployment.Prune(d, r.cache.RoomsOf(game)); len(d.GetBuilds()) > limits.Builds {
		return nil, apierr.New(apierr.Refused, "%s has rooms on so many builds that it would have more than %d: wait for the oldest rooms to end, or close them", game, limits.Builds)
	}
	return d, nil
}

// tryBuild has one host try a build on the rooms that would move to it.
func (r *Router) tryBuild(ctx context.Context, req *roomdv1.DeployRequest) (*clusterpb.TryResponse, error) {
	host, err := r.trialHost()
	if err != nil {
		return nil, err
	}
	open, _ := r.cache.Rooms(func(room *presence.Room) bool {
		declared := room.Record.GetSpec().GetType()
		return !room.Closed() && !roomtype.Delegated(declared) && (drain.Transfers(declared) || req.GetAtOnce())
	})
	slices.SortFunc(open, func(a, b *presence.Room) int { return strings.Compare(a.ID(), b.ID()) })
	trial := &clusterpb.TryRequest{Build: req.GetBuild()}
	for _, room := range open {
		trial.Rooms = append(trial.Rooms, &clusterpb.TrialRoom{
			Id: room.ID(), Game: room.Record.GetSpec().GetType().GetGame(), Failing: gameFailed(room.Record) || room.Record.GetRetries() > 0,
		})
	}
	stream := r.links.Stream(host.Record.GetRef())
	if stream == nil {
		return nil, apierr.New(apierr.Unavailable, "host %s, which was to try the build, does not answer", host.Name())
	}
	resp, err := stream.Try(ctx, trial)
	if apierr.Is(err, apierr.Refused) {
		return nil, err
	} else if err != nil {
		return nil, apierr.New(apierr.Unavailable, "try build %s on host %s: %s", req.GetBuild(), host.Name(), status.Convert(err).Message())
	}
	return resp, nil
}

// trialHost is the ready host with Node that has the least to do. One on which a build
// does not start comes last: it is idle for that reason, and would refuse the next build too.
func (r *Router) trialHost() (best *drain.Host, err error) {
	err = apierr.New(apierr.NoHost, "no host is ready, so none can try the build")
	for _, host := range r.fleet() {
		switch {
		case host.State() != roomdv1.HostState_HOST_STATE_READY:
		case host.Record.GetNode() == "":
			err = apierr.New(apierr.Refused, "no ready host can run TypeScript games; %s: %s", host.Name(), host.CannotRun(""))
		case best == nil || cmp.Or(cmp.Compare(failedBuilds(host), failedBuilds(best)), cmp.Compare(host.Ticks, best.Ticks)) < 0:
			best = host
		}
	}
	if best == nil {
		return nil, err
	}
	return best, nil
}

func failedBuilds(host *drain.Host) (n int) {
	for _, build := range host.Status.GetBuilds() {
		if build.GetError() != "" {
			n++
		}
	}
	return n
}

func (s operatorService) RemoveGame(ctx context.Context, req *roomdv1.RemoveGameRequest) (*roomdv1.RemoveGameResponse, error) {
	if err := limits.CheckText("the game's name", req.GetGame()); err != nil {
		return nil, invalid(err)
	}
	all, err := s.cache.FindDeployments(ctx)
	if err != nil {
		return nil, unavailable(err)
	}
	game := req.GetGame()
	if all[game] == nil {
		return nil, notDeployed(game)
	}
	for _, record := range s.cache.RoomsOf(game) {
		if record.GetBuild() != "" {
			return nil, apierr.New(apierr.Refused, "%s has open rooms, such as %s: close them first", game, record.GetSpec().GetId())
		}
	}
	if err := s.cache.SwapDeployment(ctx, game, all[game], nil); err != nil {
		return nil, unavailable(err)
	}
	return &roomdv1.RemoveGameResponse{}, nil
}

func notDeployed(game string) error {
	return apierr.New(apierr.NotFound, "no game named %.64q is deployed", game)
}
