package process

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

const module = "github.com/roomd-dev/roomd"

// release is set by the linker, in the binaries of tools/release.
var release string

// Version is the release of roomd in this program, which may be a game's own host.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(release, moduleVersion(info), "(devel)")
}

func moduleVersion(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if m.Path == module {
			return cmp.Or(m.Replace, m).Version
		}
	}
	return ""
}

// VersionLine names the release, the compiler and the platform.
func VersionLine() string {
	return fmt.Sprintf("roomd %s %s %s/%s", Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// VersionFlag prints VersionLine and exits. Tag it env:"-", since deployments
// use ROOMD_VERSION for their own ends.
type VersionFlag bool

// BeforeReset is kong's earliest hook, so no other flag is needed or checked.
func (VersionFlag) BeforeReset(app *kong.Kong) error {
	_, err := fmt.Fprintln(app.Stdout, VersionLine())
	if err == nil {
		app.Exit(0)
	}
	return err
}
