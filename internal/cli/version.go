package cli

import (
	"runtime"

	"github.com/roomd-dev/roomd/internal/daemon"
)

type versionCommand struct{}

func (versionCommand) Run(env *Env) error {
	if env.JSON {
		return env.printJSON(map[string]string{"version": daemon.Version(), "go": runtime.Version(), "os": runtime.GOOS, "arch": runtime.GOARCH})
	}
	return env.printLines(daemon.VersionLine())
}
