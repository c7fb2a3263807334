// Command cliref writes the command reference at the end of docs/cli.md. Run it
// from the root of the checkout after changing a command or a flag:
//
//	go run ./tools/cliref
//
// It reads the --help that kong renders from each program's flags, so the page
// shows exactly what a user's terminal does, and no program exports its model.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/roomd-dev/roomd/games"
	"github.com/roomd-dev/roomd/internal/cli"
	"github.com/roomd-dev/roomd/internal/router/routerd"
	"github.com/roomd-dev/roomd/sdk/host"
)

const (
	pagePath = "docs/cli.md"
	marker   = "<!-- The rest of this page is generated from the flags: go run ./tools/cliref -->\n"
	// programVariable makes this executable run as one of the programs, which exit after their help.
	programVariable = "CLIREF_PROGRAM"
)

func main() {
	runAsProgram()
	if err := rewrite(); err != nil {
		fmt.Fprintln(os.Stderr, "cliref:", err)
		os.Exit(1)
	}
}

// runAsProgram returns only if programVariable names no program.
func runAsProgram() {
	switch os.Getenv(programVariable) {
	case "roomd":
		os.Exit(cli.Main())
	case "router":
		os.Exit(routerd.Main(context.Background(), os.Args[1:]))
	case "hostagent":
		host.Main(games.All()...)
	}
}

func rewrite() error {
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	fresh, err := regenerate(string(page))
	if err != nil {
		return err
	}
	return os.WriteFile(pagePath, []byte(fresh), 0o644)
}

// regenerate replaces what follows the page's marker.
func regenerate(page string) (string, error) {
	written, _, found := strings.Cut(strings.ReplaceAll(page, "\r\n", "\n"), marker)
	if !found {
		return "", fmt.Errorf("%s lacks the line %s", pagePath, marker)
	}
	var commands []command
	for _, program := range []string{"roomd", "router", "hostagent"} {
		found, err := describe(program)
		if err != nil {
			return "", err
		}
		commands = append(commands, found...)
	}
	return written + marker + render(commands), nil
}

// describe returns a program and then its subcommands, each with only its own flags.
func describe(program string) ([]command, error) {
	root, err := helpOf(program)
	if err != nil {
		return nil, err
	}
	commands := []command{root}
	for _, name := range root.subcommands {
		sub, err := helpOf(program + " " + name)
		if err != nil {
			return nil, err
		}
		sub.dropFlags(root.flags)
		commands = append(commands, sub)
	}
	return commands, nil
}

func helpOf(name string) (command, error) {
	self, err := os.Executable()
	if err != nil {
		return command{}, err
	}
	words := strings.Fields(name)
	cmd := exec.Command(self, append(words[1:], "--help")...)
	cmd.Env = append(os.Environ(), programVariable+"="+words[0], "COLUMNS=1000")
	help, err := cmd.CombinedOutput()
	if err != nil {
		return command{}, fmt.Errorf("run %s --help: %w: %s", name, err, help)
	}
	return parseHelp(name, string(help)), nil
}
