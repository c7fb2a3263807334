//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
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

func TestServeSaysWhatIsWrongWithItsPeers(t *testing.T) {
	t.Chdir(t.TempDir())
	const secret, three = "0123456789abcdef0123456789abcdef", "--peers=127.0.0.1,127.0.0.2,127.0.0.3 --self=127.0.0.1"
	for name, text := range map[string]string{"good": secret + "\n", "short": secret[1:], "lines": secret + "\n" + secret, "killed/dev.json": "{}"} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for args, words := range map[string]string{
		"--secret-file=good":                            "need --peers",
		"--peers=127.0.0.1,127.0.0.2":                   "--peers: a cluster has 3 machines",
		three:                                           "--peers needs a secret",
		three + " --secret-file=short":                  "the secret has 31 characters",
		three + " --secret-file=lines":                  "more than one line",
		three + " --secret-file=" + secret:              "its name is not shown",
		three + " --secret-file=good --data-dir=killed": "is running, or was killed",
	} {
		expectFailure(t, words, append([]string{"serve", "--print-unit"}, strings.Fields(args)...)...)
	}
	expectFailure(t, "is of no cluster of three machines", "peers")

	t.Setenv("ROOMD_SECRET", secret)
	var out strings.Builder
	Run(t.Context(), append([]string{"serve", "--print-unit"}, strings.Fields(three)...), nil, &out, &out)
	if strings.Contains(out.String(), secret) || !strings.Contains(out.String(), "put ROOMD_SECRET in /etc/roomd.env") {
		t.Errorf("with the secret in its variable, it prints:\n%s", &out)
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
