package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/roomd-dev/roomd/internal/cli/scaffold"
	"github.com/roomd-dev/roomd/internal/process/devfile"
)

type initCommand struct {
	Dir string `help:"The project's folder, which is made if it is missing." arg:""`
}

func (*initCommand) Help() string {
	return "The project has its own copy of both SDKs, and plays with no npm install. If any of its files is there already, nothing is written."
}

func (c *initCommand) Run(_ context.Context, env *Env) error {
	if err := scaffold.Write(c.Dir); err != nil {
		return err
	}
	if env.JSON {
		return env.printJSON(map[string]string{"dir": c.Dir, "game": filepath.Join(c.Dir, scaffold.Game)})
	}
	lines := []string{"Wrote a game, its page and a test to " + c.Dir + ". To play it:", ""}
	roomd, dir := selfCommand(), filepath.Clean(c.Dir)
	if strings.HasPrefix(dir, "-") {
		dir = "." + string(filepath.Separator) + dir
	}
	// A roomd that was named from this folder would not be found from another.
	if dir == "." || strings.ContainsAny(roomd, `/\`) && !filepath.IsAbs(strings.Trim(roomd, `'"`)) {
		lines = append(lines, "  "+roomd+" dev "+devfile.Quote(filepath.Join(c.Dir, scaffold.Game)))
	} else {
		lines = append(lines, "  cd "+devfile.Quote(dir), "  "+roomd+" dev "+scaffold.Game)
	}
	return env.printLines(append(lines, "", "In that folder, npm test runs the test, and README.md has the rest.")...)
}

// stripTypesCommand lets a project's tests run on a Node that cannot read TypeScript.
type stripTypesCommand struct {
	File string `arg:""`
}

func (c *stripTypesCommand) Run(_ context.Context, env *Env) error {
	code, err := scaffold.StripTypes(c.File)
	if err == nil {
		_, err = env.Stdout.Write(code)
	}
	return err
}
