//go:build tools

// Package project_test follows an author from `roomd init` through `roomd dev game.ts`, with real Node and Chromium.
package project_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

func TestMain(m *testing.M) {
	cluster.Parallel(5)
	m.Run()
}

// project is what `roomd init` has written, and once started its dev cluster.
type project struct {
	t   *testing.T
	dir string
	*cluster.Dev
	saved int // how much had been logged at the last save
}

func newProject(t *testing.T) *project {
	t.Parallel()
	return initProject(t)
}

func initProject(t *testing.T) *project {
	p := &project{t: t, dir: filepath.Join(t.TempDir(), "my gäme (遊) #1")}
	cluster.Must(cluster.Run(t.Context(), "init", p.dir))(t)
	return p
}

func (p *project) start(flags ...string) devfile.File {
	p.Dev = cluster.NewDev(p.t, cluster.DevOptions{Flags: append(flags, p.path("game.ts"))})
	return cluster.Must(p.File())(p.t)
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) read(name string) string {
	return string(cluster.Must(os.ReadFile(p.path(name)))(p.t))
}

func (p *project) save(name, text string) {
	if p.Dev != nil {
		p.saved = len(p.Log())
	}
	cluster.Check(p.t, os.WriteFile(p.path(name), []byte(text), 0o600))
}

// edit saves a file with the first of some text replaced, and returns the line of that.
func (p *project) edit(name, old, with string) int {
	p.t.Helper()
	line := p.lineOf(name, old)
	p.save(name, strings.Replace(p.read(name), old, with, 1))
	return line
}

func (p *project) lineOf(name, text string) int {
	p.t.Helper()
	before, _, found := strings.Cut(p.read(name), text)
	if !found {
		p.t.Fatalf("%s does not hold %q", name, text)
	}
	return 1 + strings.Count(before, "\n")
}

// prints waits for text that comes after the last save.
func (p *project) prints(format string, args ...any) {
	p.t.Helper()
	want := fmt.Sprintf(format, args...)
	cluster.Await(p.t, func() error {
		if !strings.Contains(p.Log()[p.saved:], want) {
			return fmt.Errorf("roomd dev has not printed %q", want)
		}
		return nil
	})
}

func (p *project) run(env []string, command ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(probe.Context(p.t), command[0], command[1:]...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%q: %v\n%s", command, err, out)
	}
	return string(out)
}

// join seats a player in a new room. It does not try again, so the room type must be usable.
func (p *project) join() *probe.Player {
	room := cluster.Must(p.Rooms.CreateRoom(p.t.Context(), &roomdv1.CreateRoomRequest{Type: "coins"}))(p.t).GetRoom()
	return probe.Join(p.t, p.Dev, room.GetId(), "ann")
}

// playsOn waits for a tick to apply an input. It sends more than one, since those sent during a move are dropped.
func playsOn(t *testing.T, player *probe.Player) {
	t.Helper()
	before := player.View().LastInput
	cluster.Await(t, func() error {
		if _, err := player.Input("steer", nil); err != nil || player.View().LastInput > before {
			return err
		}
		return errors.New("no input has been applied")
	})
}

// addCommand saves the game with a command named ask, and returns its line.
func (p *project) addCommand(code string) int {
	p.t.Helper()
	return p.edit("game.ts", "commands: {", "commands: { ask() { "+code+" },")
}

func ask(t *testing.T, player *probe.Player) (answer string, _ error) {
	err := cluster.Must(player.Command("ask", nil))(t).Answer(probe.Context(t), &answer)
	return answer, err
}

func wantAnswer(t *testing.T, player *probe.Player, want string) {
	t.Helper()
	if got, err := ask(t, player); got != want || err != nil {
		t.Fatalf("the game answered %q, %v; want %q", got, err, want)
	}
}
