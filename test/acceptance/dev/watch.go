//go:build unix

package dev

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/internal/process/devfile"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// saveGame writes a host of the probe game, whose line 11 is change.
func saveGame(t *testing.T, path, change string) {
	t.Helper()
	cluster.Check(t, os.WriteFile(path, fmt.Appendf(nil, `package main

import (
	"os"

	"github.com/roomd-dev/roomd/sdk/host"
	"github.com/roomd-dev/roomd/sdk/room"
	"github.com/roomd-dev/roomd/test/probe"
)

func change(game *room.Game) { %s }

func refuse(uint32, *room.RawState) error { return os.ErrInvalid }

func main() {
	game := probe.Game(false)
	change(&game)
	host.Main(game)
}
`, change), 0o600))
}

func awaitHosts(t *testing.T, d *cluster.Dev, names ...string) devfile.File {
	t.Helper()
	return awaitFile(t, d, func(file devfile.File) bool {
		return slices.EqualFunc(file.Hosts, names, func(h devfile.Host, name string) bool { return h.Name == name })
	})
}

func (suite) TestWatchSwapsTheCodeUnderAMatch(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "main.go")
	saveGame(t, source, "")
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--watch", "--hosts=1"}, HostCommand: []string{"go", "run", source}})
	first := cluster.Must(d.File())(t).Hosts[0]
	ann := probe.Join(t, d, create(t, d, probe.Notice(time.Hour)), "ann")
	bob := probe.Join(t, d, create(t, d, probe.FinishOnDrain, probe.CloseOnLoss), "bob")
	ann.KeepCounting(20 * time.Millisecond)
	bob.KeepCounting(20 * time.Millisecond)

	saveGame(t, source, "typo()")
	d.AwaitLog(t, "main.go:11:32: undefined: typo")
	d.AwaitLog(t, "the old build plays on")
	awaitHosts(t, d, "host-1")
	wantUndisturbed(t, ann)

	// Only by trying a room does the cluster learn that a migration fails.
	saveGame(t, source, "game.Version, game.Reads.Oldest, game.Migrate = 2, 1, refuse")
	for _, p := range []*probe.Player{ann, bob} {
		p.AwaitResume(client.CauseTransfer)
		d.AwaitLog(t, "the old build plays on in", p.RoomID(), os.ErrInvalid.Error())
		p.AwaitTicks(2)
	}
	awaitHosts(t, d, "host-1", "host-1.3")

	saveGame(t, source, "println(`the fix`)")
	awaitHosts(t, d, "host-1.4")
	d.AwaitLog(t, "[host-1.4] the fix")
	cluster.AwaitGone(t, first.PID)
	for _, p := range []*probe.Player{ann, bob} {
		p.AwaitResume(client.CauseTransfer)
		p.CheckLedger()
	}
}

func (suite) TestWatchRunsAnyCommandAgain(t *testing.T) {
	t.Parallel()
	script, host := filepath.Join(t.TempDir(), "run"), "exec "+devfile.Quote(probe.Host(t).Binary)
	save := func(text string) { cluster.Check(t, os.WriteFile(script, []byte("#!/bin/sh\n"+text+"\n"), 0o700)) }
	save(host)
	d := cluster.NewDev(t, cluster.DevOptions{Flags: []string{"--watch"}, HostCommand: []string{script}})
	ann := probe.Join(t, d, create(t, d), "ann")
	ann.KeepCounting(20 * time.Millisecond)

	save(host + " --max-rooms=0")
	d.AwaitLog(t, "--max-rooms is 0")
	wantUndisturbed(t, ann)

	save(`touch "$0.began"; sleep 600`) // a build that the next save must cut short
	cluster.Await(t, func() error { _, err := os.Stat(script + ".began"); return err })
	save(host + " --build=next")
	ann.AwaitResume(client.CauseTransfer)
	before := awaitHosts(t, d, "host-1.4", "host-2.4")

	cluster.Check(t, cluster.Signal(before.Hosts[0].PID, os.Kill))
	d.AwaitLog(t, "host-1.4 is back")
	ann.CheckLedger()
	cluster.Check(t, d.Stop())
}
