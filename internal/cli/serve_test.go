//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/process/devfile"
)

func TestNoUnitIsPrintedForACommandThatCannotStart(t *testing.T) {
	t.Chdir(t.TempDir())
	for args, words := range map[string]string{
		"game.ts":               "read the game",
		"-- ./mygame":           "find the game's binary",
		"--guests true game.ts": `"true" is not a TypeScript game`,
		"--http=192.0.2.1:80":   "has no TLS",
	} {
		expectFailure(t, words, append([]string{"serve", "--print-unit"}, strings.Fields(args)...)...)
	}
}

func TestAnInterruptIsNotBlamedOnNode(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := checkGame(ctx, os.Args[0], "/bin/sh"); !errors.Is(err, errInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestTheWelcomeSaysWhenOnlyThisMachineCanPlay(t *testing.T) {
	for addr, want := range map[string]bool{"127.0.0.1:7480": true, ":443": false} {
		var out strings.Builder
		c := serveCommand{HTTP: addr, TLS: serveTLS{TLSDir: "tls"}}
		err := c.printWelcome(&Env{Stdout: &out}, devfile.File{URL: "https://127.0.0.1"})
		if err != nil || strings.Contains(out.String(), "Only this machine") != want {
			t.Errorf("on %s it says %q, with the error %v", addr, &out, err)
		}
	}
}
