package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/roomd-dev/roomd/internal/base/apierr"
	"github.com/roomd-dev/roomd/internal/base/task"
	"github.com/roomd-dev/roomd/internal/cli/bundle"
	"github.com/roomd-dev/roomd/internal/cli/watch"
	"github.com/roomd-dev/roomd/internal/process/devfile"
	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
)

const (
	// A new build is asked after often while rooms move to it, and then seldom, in case the cluster stops it.
	swapPoll   = 20 * time.Millisecond
	playedPoll = 500 * time.Millisecond
	closePoll  = 100 * time.Millisecond
)

// devGame keeps a TypeScript game deployed to a dev cluster as it was last saved.
type devGame struct {
	file    string
	options bundle.Options
	env     *Env
	logs    gameLog
	watcher *watch.Watcher
	queues  *gameQueues
	// queueSaves is apart from watcher, so that a save of the queues deploys nothing.
	queueSaves *watch.Watcher

	// Set by start.
	conn     *Conn
	logf     func(format string, args ...any)
	first    bundled
	firstErr error // of deploying it
	// current is the last build that the cluster took, or nil.
	current *roomdv1.Build
}

// bundled is the outcome of one compilation.
type bundled struct {
	bundle.Result
	err error
}

func (b bundled) same(other bundled) bool {
	return bytes.Equal(b.Code, other.Code) && fmt.Sprint(b.err) == fmt.Sprint(other.err)
}

func (g *devGame) bundle() bundled {
	result, err := bundle.Game(g.file, g.options)
	return bundled{result, err}
}

// newDevGame reports what no save could fix.
func newDevGame(ctx context.Context, env *Env, file string, inspect bool) (*devGame, error) {
	if err := checkGame(ctx, file, os.Getenv("ROOMD_NODE")); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(file))
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	g := &devGame{
		file: file, options: bundle.Options{ForDebugger: inspect}, env: env, logs: newGameLog(dir),
		watcher: watch.New(watch.Options{}), queues: queuesBeside(file, ""), queueSaves: watch.New(watch.Options{}),
	}
	g.queueSaves.Add(g.queues.file)
	return g, err
}

// start deploys the game for the first time, and returns its room types. A faulty game is no error, since a save may fix it.
func (g *devGame) start(ctx context.Context, file devfile.File, logf func(string, ...any)) (types []string, err error) {
	if g.conn, err = g.env.dialOwn(file); err != nil {
		return nil, err
	}
	g.logf, g.first = logf, g.bundle()
	g.firstErr = g.deploy(ctx, g.first)
	return g.current.GetTypes(), ctx.Err()
}

// watch deploys each save until ctx ends. A save cuts short the deploy before it, which may be trying an endless loop.
func (g *devGame) watch(ctx context.Context) {
	defer g.conn.Close()
	var running, applying sync.WaitGroup
	defer running.Wait()
	defer applying.Wait()
	applying.Go(func() {
		for g.queueSaves.Wait(ctx) != nil {
			g.queues.apply(ctx, g.conn, g.logf)
		}
	})
	deployCtx, abandon := context.WithCancel(ctx)
	running.Go(func() { g.settle(deployCtx, g.first, g.firstErr, time.Time{}) })
	for last := g.first; ; {
		changed := g.watcher.AfterBuild(ctx, last.Files, last.err)
		if ctx.Err() != nil {
			abandon()
			return
		}
		began, next := time.Now(), g.bundle()
		repeated := next.same(last) && (next.err == nil || changed == nil) // an error is printed again at each save
		if last = next; repeated {
			continue
		}
		abandon()
		running.Wait()
		deployCtx, abandon = context.WithCancel(ctx)
		running.Go(func() { g.swap(deployCtx, next, began) })
	}
}

// swap deploys a save, and sees it through.
func (g *devGame) swap(ctx context.Context, built bundled, saved time.Time) {
	err := g.deploy(ctx, built)
	if err != nil {
		saved = time.Time{}
	}
	g.settle(ctx, built, err, saved)
}

// settle goes on from the outcome of a deploy, until ctx ends or there is no more to say.
// If rooms stood in the way, it tries again when one of them closes.
func (g *devGame) settle(ctx context.Context, built bundled, err error, saved time.Time) {
	if rooms := refusedRooms(err); len(rooms) == 0 {
		g.follow(ctx, saved)
	} else if g.awaitClose(ctx, rooms) {
		g.swap(ctx, built, time.Now())
	}
}

// awaitClose reports true once one of the rooms has closed, and false if ctx ends first.
func (g *devGame) awaitClose(ctx context.Context, rooms []string) bool {
	for task.Sleep(ctx, closePoll) {
		for _, id := range rooms {
			resp, err := roomdv1.NewRoomServiceClient(g.conn).GetRoom(ctx, &roomdv1.GetRoomRequest{Id: id})
			if resp.GetRoom().GetPhase() == roomdv1.Phase_PHASE_CLOSED || apierr.Is(err, apierr.NotFound) {
				return true
			}
		}
	}
	return false
}

// deploy makes a bundle current, or prints why not and returns that.
func (g *devGame) deploy(ctx context.Context, built bundled) error {
	for _, warning := range built.Warnings {
		g.print("warning: " + warning)
	}
	err := built.err
	if err == nil {
		err = g.ship(ctx, built.Code)
	}
	if err == nil {
		g.queues.apply(ctx, g.conn, g.logf) // they may have lacked a room type of this build
	} else if ctx.Err() == nil {
		g.print(err.Error() + "\n" + g.wayOn(err))
	}
	return err
}

// ship keeps trying while the cluster cannot answer: a save must not be lost because a host has just been killed.
func (g *devGame) ship(ctx context.Context, code []byte) error {
	for tries := 0; ; tries++ {
		id, err := g.conn.upload(ctx, code)
		if err == nil {
			var resp *roomdv1.DeployResponse
			if resp, err = g.conn.deploy(ctx, &roomdv1.DeployRequest{Build: id, AtOnce: true}); err == nil {
				if was, is := g.current.GetGame(), resp.GetBuild().GetGame(); was != "" && was != is {
					g.print(fmt.Sprintf("%s is a new game, and rooms of %s get no more saves: have the page join a room type of %[1]s", is, was))
				}
				g.current = resp.GetBuild()
			}
		}
		if !apierr.Is(err, apierr.Unavailable) && !apierr.Is(err, apierr.NoHost) || !task.Sleep(ctx, playedPoll) {
			return err
		}
		if tries == 1 {
			g.print(err.Error() + "; trying again")
		}
	}
}

// wayOn says what runs after a build has failed, and what the author can do.
func (g *devGame) wayOn(err error) string {
	text := "the old build plays on until a save fixes that"
	if g.current == nil {
		text = "waiting for a save that fixes that"
	}
	rooms := refusedRooms(err)
	if len(rooms) == 0 {
		return text
	}
	if strings.Contains(err.Error(), "restore state") {
		text += "\nto keep the match, raise the game's version, and give it reads: { oldest } and migrate(from, state)"
	}
	text += "\nto drop the match and go on with this build:"
	for _, room := range rooms {
		text += "\n  " + selfCommand() + " rooms close " + devfile.Quote(room) + devfile.DirFlag(g.env.Dir())
	}
	return text
}

// refusedRooms lists the rooms whose snapshots a trial could not resume.
func refusedRooms(err error) (rooms []string) {
	if !apierr.Is(err, apierr.Refused) {
		return nil
	}
	for line := range strings.Lines(err.Error()) {
		named, _, _ := strings.Cut(line, ": ")
		for each := range strings.SplitSeq(named, ", ") {
			if room, ok := strings.CutPrefix(each, "room "); ok {
				rooms = append(rooms, room)
			}
		}
	}
	return rooms
}

// follow prints how the current build fares, until ctx ends or it is current no more. With no time of a save, it prints only trouble.
func (g *devGame) follow(ctx context.Context, saved time.Time) {
	began, warned := time.Now(), false
	for pause := swapPoll; g.current != nil && task.Sleep(ctx, pause); {
		builds, err := g.conn.builds(ctx, g.current.GetGame())
		if err != nil {
			pause = playedPoll
			continue
		}
		i := slices.IndexFunc(builds, func(b *roomdv1.Build) bool { return b.GetId() == g.current.GetId() })
		if i < 0 {
			return
		}
		switch build, rollout := builds[i], builds[i].GetRollout(); {
		case build.GetState() == roomdv1.BuildState_BUILD_STATE_STOPPED:
			g.print("the new build is rolled back, since " + build.GetDetail() + cmp.Or(strandedRooms(builds), "\n"+g.wayOn(nil)))
			if i := slices.IndexFunc(builds, func(b *roomdv1.Build) bool { return b.GetRollout() != nil }); i >= 0 {
				g.current = builds[i]
			}
			return
		case build.GetState() != roomdv1.BuildState_BUILD_STATE_CURRENT:
			return
		case rollout.GetMoving()+rollout.GetBlocked() == 0:
			if pause = playedPoll; !saved.IsZero() {
				g.print(fmt.Sprintf("%s is live after %.1fs, in %s", g.file, time.Since(saved).Seconds(), plural(int(build.GetRooms()), "room")))
				saved = time.Time{}
			}
		case time.Since(began) > blockedSettle && !warned:
			pause, warned = playedPoll, true
			waiting := fmt.Sprintf("the old build still has %s", plural(int(rollout.GetMoving()+rollout.GetBlocked()), "room"))
			if g.options.ForDebugger {
				waiting += ", which cannot move while a debugger holds it"
			}
			g.print(strings.Join(append([]string{waiting}, blockedRooms(rollout)...), "\n"))
		}
	}
}

func (g *devGame) print(text string) { g.logf("%s", strings.Join(g.logs.lines(text), "\n")) }
