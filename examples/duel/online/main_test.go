package main

import (
	"context"
	"log"
	"regexp"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/cluster"
)

func TestTwoBotsAgreeOnEveryHashAndOnTheScore(t *testing.T) {
	dev := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--hosts=1", "--routers=1"}})
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Timeout)
	defer cancel()
	var out strings.Builder
	if err := run(ctx, settings{dataDir: dev.Dir, actors: []string{"ann", "bob"}, frames: 120}, log.New(&out, "", 0)); err != nil {
		t.Fatalf("%v, after\n%s", err, &out)
	}
	for _, line := range []string{`frame 60 hash \w{16}`, `frame 120 hash \w{16}`, `finished \d+ to \d+, .*, 0 diverged`} {
		got := regexp.MustCompile(line).FindAllString(out.String(), -1)
		if len(got) != 2 || got[0] != got[1] {
			t.Errorf("want the same %q from both bots, got\n%s", line, &out)
		}
	}
}

func TestWithNoClusterItSaysHowToStartOne(t *testing.T) {
	err := run(t.Context(), settings{dataDir: t.TempDir(), frames: 1}, log.Default())
	if err == nil || !strings.Contains(err.Error(), "start one with roomd dev") {
		t.Fatalf("got %v", err)
	}
}
