package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/roomd-dev/roomd/internal/cli/site"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/internal/router/console"
)

// printWelcome says where to play, and how to see the match survive.
func (g *devGame) printWelcome(ctx context.Context, file devfile.File) error {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	roomd, dirFlag, types := selfCommand(), devfile.DirFlag(g.env.Dir()), g.current.GetTypes()
	if _, err := os.Stat(filepath.Join(filepath.Dir(g.file), site.Index)); err == nil && len(file.Routers) > 0 {
		say("Play, in two tabs:  http://%s/", file.Routers[0].HTTP)
	} else if len(types) > 0 {
		say("Play:               %s play --type %s --actor alice%s", roomd, devfile.Quote(types[0]), dirFlag)
	}
	for i, host := range file.Hosts {
		if say("%-19s %s", "Kill "+host.Name+":", killCommand(host.PID)); i == 0 {
			lines[len(lines)-1] += "   # the match goes on"
		}
	}
	say("Find its host:      %s hosts list%s", roomd, dirFlag)
	if link, err := signInLink(ctx, file, console.Path); err == nil {
		say("Console:            %s", link.URL)
	}
	for _, host := range file.Hosts {
		if host.Inspect != "" {
			say("%-19s attach to %s, from chrome://inspect or your editor's \"Attach to Node\"", "Debug "+host.Name+":", host.Inspect)
		}
	}
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	next := fmt.Sprintf("Save %s, and the match goes on under the new code.", g.file)
	if g.current == nil {
		next = fmt.Sprintf("%s is not running: fix the error above, and save it.", g.file)
	} else if len(types) == 0 {
		next = fmt.Sprintf("%s declares no room type: give it types, or use %s types apply.", g.file, roomd)
	}
	return g.env.printLines(strings.Split("roomd dev is ready.\n\n"+strings.Join(lines, "\n")+"\n\n"+next+" Ctrl-C stops it.\n", "\n")...)
}
