package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/roomd-dev/roomd/internal/base/words"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

type buildsCommand struct {
	Game string `help:"Only this game's." arg:"" optional:""`
}

type buildView struct {
	Build      string       `json:"build"`
	Game       string       `json:"game"`
	State      string       `json:"state,omitempty"`
	Rooms      uint32       `json:"rooms"`
	Version    uint32       `json:"version"`
	Types      []string     `json:"types"`
	Size       uint32       `json:"size"`
	DeployedAt time.Time    `json:"deployedAt"`
	DeployedBy string       `json:"deployedBy"`
	Detail     string       `json:"detail,omitempty"`
	Problems   []string     `json:"problems,omitempty"`
	Rollout    *rolloutView `json:"rollout,omitempty"`
}

type rolloutView struct {
	Moving       uint32                 `json:"moving"`
	Finishing    uint32                 `json:"finishing"`
	Blocked      uint32                 `json:"blocked"`
	BlockedRooms []*roomdv1.BlockedRoom `json:"blockedRooms,omitempty"`
}

func viewBuild(b *roomdv1.Build) buildView {
	v := buildView{
		Build: b.GetId(), Game: b.GetGame(), State: words.Of(b.GetState()), Rooms: b.GetRooms(), Version: b.GetVersion(),
		Types: append([]string{}, b.GetTypes()...), Size: b.GetSize(), DeployedAt: plainTime(b.GetDeployedAt().AsTime()), DeployedBy: b.GetDeployedBy(),
		Detail: b.GetDetail(), Problems: b.GetProblems(),
	}
	if r := b.GetRollout(); r != nil {
		v.Rollout = &rolloutView{r.GetMoving(), r.GetFinishing(), r.GetBlocked(), r.GetBlockedRooms()}
	}
	return v
}

func (c *buildsCommand) Run(ctx context.Context, env *Env) error {
	conn, err := env.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	builds, err := conn.builds(ctx, c.Game)
	if err != nil {
		return err
	}
	views, table := []buildView{}, [][]string{{"BUILD", "GAME", "STATE", "ROOMS", "VERSION", "SIZE", "AGE", "BY"}}
	var notes []string
	for _, build := range builds {
		v := viewBuild(build)
		views = append(views, v)
		table = append(table, []string{
			v.Build, v.Game, v.State, fmt.Sprint(v.Rooms), fmt.Sprint(v.Version), fmt.Sprintf("%d KiB", v.Size>>10), age(time.Now(), v.DeployedAt), v.DeployedBy,
		})
		notes = append(notes, buildNotes(build)...)
	}
	if err := env.print(views, table); err != nil || env.JSON {
		return err
	}
	return env.printLines(notes...)
}

// buildNotes is what does not fit in a build's row.
func buildNotes(build *roomdv1.Build) (notes []string) {
	note := func(format string, args ...any) {
		notes = append(notes, build.GetId()+": "+fmt.Sprintf(format, args...))
	}
	if build.GetDetail() != "" {
		note("stopped, since %s", build.GetDetail())
	}
	if n := build.GetRollout().GetMoving(); n > 0 {
		note("%s yet to move to it", plural(int(n), "room"))
	}
	for _, line := range blockedRooms(build.GetRollout()) {
		note("cannot take %s", line)
	}
	for _, problem := range build.GetProblems() {
		note("cannot run on %s", problem)
	}
	return notes
}

// builds lists those of a game, or with no name those of all.
func (c *Conn) builds(ctx context.Context, game string) ([]*roomdv1.Build, error) {
	resp, err := call(ctx, c, roomdv1.NewOperatorServiceClient, roomdv1.OperatorServiceClient.ListBuilds, &roomdv1.ListBuildsRequest{Game: game})
	return resp.GetBuilds(), err
}
