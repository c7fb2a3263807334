//go:build tools

package project_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestAFaultySaveLeavesTheOldBuildPlaying(t *testing.T) {
	p := newProject(t)
	line := p.addCommand(`console.log("one\n\x1b[2Jtwo"); return "first";`)
	p.start("--hosts=1")
	ann, good := p.join(), p.read("game.ts")
	wantAnswer(t, ann, "first")
	p.prints("[host-1] room %s game.ts:%d: one\n[host-1]   \\x1b[2Jtwo\n", ann.RoomID(), line)

	p.edit("game.ts", `"first"`, `"second" +`)
	p.prints("game.ts:%d:", line)
	p.prints("the old build plays on")
	wantAnswer(t, ann, "first")

	p.save("game.ts", `import { word } from "../word.ts";`+strings.Replace(good, `"first"`, "word()", 1))
	p.prints(`Could not resolve "../word.ts"`)
	p.save("../word.ts", `export const word = () => "third";`)
	p.prints("is live after")
	wantAnswer(t, ann, "third")
	p.edit("../word.ts", `"third"`, `{ throw new Error("no word") }`)
	p.prints("is live after")
	if _, err := ask(t, ann); err == nil {
		t.Error("a command that throws was answered")
	}
	p.prints("Error: no word\n[host-1]       at ")
	p.prints("game.ts:%d:", line)

	// Its trial runs one tick, and so it passes.
	p.save("game.ts", "let ticks = 0;"+strings.Replace(good, "tick(room) {", `tick(room) { if (++ticks > 3) throw new Error("late");`, 1))
	p.prints("the new build is rolled back")
	p.prints("game.ts:%d:", p.lineOf("game.ts", `"late"`))
	cluster.Await(t, func() error {
		if _, err := ask(t, ann); err == nil {
			return errors.New("the room has not gone back to the build whose command throws")
		}
		return nil
	})
	playsOn(t, ann)

	p.save("game.ts", strings.Replace(good, "score: 0, ", "", 1))
	p.prints(`drops field "score"`)
	p.prints("migrate(from, state)")
	p.prints("rooms close %s --data-dir", ann.RoomID())
	playsOn(t, ann)
	cluster.Must(p.Run(t.Context(), "rooms", "close", ann.RoomID()))(t)
	p.prints("is live after")
	wantAnswer(t, p.join(), "first")

	p.edit("game.ts", `name: "coins"`, `name: "gems"`)
	p.prints("rooms of coins get no more saves")
}

func TestAnErrorAtTheStartWaitsForASave(t *testing.T) {
	p := newProject(t)
	line := p.addCommand(`return "first" +;`)
	hosts := p.start("--hosts=1").Hosts
	p.prints("game.ts:%d:", line)
	p.prints("is not running")

	// Nor is a save lost for want of a host.
	cluster.Check(t, cluster.Signal(hosts[0].PID, os.Kill))
	p.edit("game.ts", " +;", ";")
	p.prints("is live after")
	ann := p.join()
	wantAnswer(t, ann, "first")
	before := probe.Get[map[string]float64](ann.View(), "ann")

	cluster.Check(t, p.Stop())
	p.edit("game.ts", `"first"`, `"second"`)
	cluster.Check(t, p.Restart(t.Context()))
	ann = probe.Join(t, p.Dev, ann.RoomID(), "ann")
	cluster.Await(t, func() error {
		if answer, _ := ask(t, ann); answer != "second" {
			return fmt.Errorf("the game answers %q", answer)
		}
		return nil
	})
	ann.AwaitView("ann where she was", func(v *client.View) bool { return probe.Get[map[string]float64](v, "ann")["x"] == before["x"] })
}
