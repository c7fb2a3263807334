package cli

import (
	"cmp"
	"fmt"
	"net"
	"os"

	"github.com/roomd-dev/roomd/internal/base/secure"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/internal/router/console"
)

// printWelcome says what to do next. It goes to a service's log, so it holds no token.
func (c *serveCommand) printWelcome(env *Env, file devfile.File) error {
	if env.JSON {
		file.AdminToken = ""
		return env.printJSON(file)
	}
	lines := []string{fmt.Sprintf("roomd serve is ready, with its data in %s.", env.Dir()), ""}
	say := func(what, format string, args ...any) {
		lines = append(lines, fmt.Sprintf("  %-17s %s", what+":", fmt.Sprintf(format, args...)))
	}
	roomd, dirFlag := selfCommand(), devfile.DirFlag(env.Dir())
	if c.Site != "" {
		say("Play", "%s/", file.URL)
	} else {
		say("Players dial", "%s", file.URL)
	}
	if !c.Router.AdmitsPlayers() {
		say("Let players in", "start with --guests or --jwks, or have a backend make their tokens")
	}
	say("Console", "%s%s", file.URL, console.Path)
	say("Sign in to it", "%s token --operator%s", roomd, dirFlag)
	if len(c.Command) > 0 {
		say("Ship a new build", "mv NEW-BINARY %s", devfile.Quote(c.Command[0]))
	} else {
		say("Ship a new build", "%s deploy %s%s", roomd, devfile.Quote(cmp.Or(c.Game, "game.ts")), dirFlag)
	}
	if c.Domain != "" && file.CertFile != "" && len(file.Routers) > 0 {
		_, port, _ := net.SplitHostPort(file.Routers[0].GRPC)
		say("From elsewhere", "roomd --addr %s --tls --token TOKEN rooms list", net.JoinHostPort(c.Domain, port))
	}
	if len(c.Peers.Peers) > 0 {
		say("See the machines", "%s peers%s", roomd, dirFlag)
	}
	say("Back it up", "%s backup FILE%s", roomd, dirFlag)
	if os.Getenv("INVOCATION_ID") == "" { // not under systemd
		say("Start it at boot", "add --print-unit to this command")
	}
	if host, _, _ := net.SplitHostPort(c.HTTP); secure.IsLoopback(host) && c.Domain == "" && !c.TLS.TLSProxy {
		lines = append(lines, "", "Only this machine can reach it. To open it to players, give --domain NAME.")
	}
	return env.printLines(append(lines, "")...)
}
