package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/drain"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	rolloutPoll = 100 * time.Millisecond
	// progressEvery is the least time between two lines of progress.
	progressEvery = time.Second
	// blockedSettle is how long rooms must stay unable to move for that to count: a host may only be restarting.
	blockedSettle = 3 * time.Second
)

// followRollout waits until a build has all the rooms that are to move to it, and
// the first of them have had time to fail. It returns the build as it is then.
func (c *Conn) followRollout(ctx context.Context, build *roomdv1.Build, progress func(string)) (*roomdv1.Build, error) {
	id, game, hadRooms := build.GetId(), build.GetGame(), build.GetRooms()
	var builds []*roomdv1.Build
	var shown string
	var shownAt, firstMoved time.Time
	for movingAt := time.Now(); ; {
		rollout, now := build.GetRollout(), time.Now()
		switch build.GetState() {
		case roomdv1.BuildState_BUILD_STATE_CURRENT:
		case roomdv1.BuildState_BUILD_STATE_STOPPED:
			return nil, fmt.Errorf("the rollout of build %s is stopped, and %s goes back to its previous build: %s%s", id, game, build.GetDetail(), strandedRooms(builds))
		default:
			return nil, fmt.Errorf("build %s is no longer the current one of %s: another deploy or a rollback came after it", id, game)
		}
		if rollout.GetMoving() > 0 {
			movingAt = now
		}
		if firstMoved.IsZero() && build.GetRooms() > hadRooms {
			firstMoved = now
		}
		line := fmt.Sprintf("%d of %s moved", build.GetRooms(), plural(int(build.GetRooms()+rollout.GetMoving()+rollout.GetBlocked()), "room"))
		if line != shown && now.Sub(shownAt) >= progressEvery && (shown != "" || rollout.GetMoving() > 0) {
			shown, shownAt = line, now
			progress(line)
		}
		switch {
		case rollout.GetMoving() > 0 || rollout.GetInDoubt() || now.Sub(firstMoved) < drain.FirstRoomsTime:
		case rollout.GetBlocked() == 0:
			for _, problem := range build.GetProblems() {
				progress("warning: a host cannot run the build; " + problem)
			}
			return build, nil
		case now.Sub(movingAt) >= blockedSettle:
			lines := strings.Join(blockedRooms(rollout), "\n")
			return nil, fmt.Errorf("build %s is current, but %s cannot move to it:\n%s", id, plural(int(rollout.GetBlocked()), "room"), lines)
		}
		if !task.Sleep(ctx, rolloutPoll) {
			return nil, fmt.Errorf("%w: the rollout goes on, and roomd builds shows it", errInterrupted)
		}
		var err error
		if builds, err = c.builds(ctx, game); err != nil {
			return nil, fmt.Errorf("follow the rollout of build %s, which goes on: %w", id, err)
		}
		build = nil
		if i := slices.IndexFunc(builds, func(b *roomdv1.Build) bool { return b.GetId() == id }); i >= 0 {
			build = builds[i]
		}
	}
}

// strandedRooms is further lines about the rooms that cannot leave a game's stopped build, or "".
func strandedRooms(builds []*roomdv1.Build) string {
	for _, build := range builds {
		if rollout := build.GetRollout(); rollout.GetBlocked() > 0 {
			return fmt.Sprintf("\n%s cannot go back, and must wait for a fixed build:\n%s", plural(int(rollout.GetBlocked()), "room"), strings.Join(blockedRooms(rollout), "\n"))
		}
	}
	return ""
}

func blockedRooms(rollout *roomdv1.Rollout) (lines []string) {
	for _, room := range rollout.GetBlockedRooms() {
		lines = append(lines, fmt.Sprintf("room %s: %s", room.GetId(), room.GetDetail()))
	}
	return lines
}
