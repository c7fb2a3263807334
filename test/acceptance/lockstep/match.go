package lockstep

import (
	"context"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	roomdv1 "github.com/roomd-dev/roomd/proto/roomd/v1"
	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/hosted"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

var usual = hosted.Options{Delay: 2, Window: 12}

func (r *rig) awaitEpochAbove(epoch uint32, peers ...*peer) uint32 {
	r.t.Helper()
	for _, p := range peers {
		r.await(p, "a new host", func() bool { return p.room.View().Epoch > epoch })
	}
	return peers[0].room.View().Epoch
}

func (suite) TestFourPlayersOutliveAKilledHostAndADrainedOne(t *testing.T) {
	t.Parallel()
	r := start(t, 3, hosted.Params{Players: 4, OnDrop: hosted.Neutral, CheckpointEvery: 30})
	ann := r.join("ann", false, usual)
	bob := r.join("bob", false, hosted.Options{Window: 20})
	cat := r.join("cat", false, hosted.Options{Delay: 8})
	dan := r.join("dan", false, usual)
	r.playOn(90, ann, bob, cat, dan)

	epoch := ann.room.View().Epoch
	cluster.Must(r.HostOf(probe.Context(t), r.id))(t).Kill()
	epoch = r.awaitEpochAbove(epoch, ann, bob, cat, dan)
	r.playOn(60, ann, bob, cat, dan)

	r.await(ann, "a checkpoint", func() bool { return ann.match.Status().Checkpoint > 0 })
	eve := r.join("eve", true, hosted.Options{})
	dan.room.Close()
	r.await(ann, "neutral input from dan", func() bool { return ann.frames[ann.last-1].inputs[3] == 0 })
	danAgain := r.join("dan", false, usual)
	all := []*peer{ann, bob, cat, danAgain, eve}
	r.playOn(30, all...)

	host := cluster.Must(r.API.HostOf(probe.Context(t), r.id))(t).GetName()
	cluster.Must(r.Operator.DrainHost(probe.Context(t), &roomdv1.DrainHostRequest{Name: host}))(t)
	r.awaitEpochAbove(epoch, all...)
	r.playOn(60, all...)
	var frames int
	ann.with(func() { frames = ann.last })
	r.await(ann, "a checkpoint on the third host", func() bool { return ann.match.Status().Checkpoint > frames })

	result := r.finish(ann, bob, cat, danAgain)
	want := reference(ann)
	for _, p := range r.peers {
		cluster.Check(t, differs(p, want, 0))
	}
	if len(result.Diverged) > 0 || len(ann.frames) != result.Frames || eve.last != result.Frames {
		t.Errorf("ann has %d frames and eve is at %d, with the result %+v", len(ann.frames), eve.last, result)
	}
	for _, p := range []*peer{eve, danAgain} {
		if _, ranFirst := p.frames[0]; ranFirst || p.match.Status().Loads == 0 {
			t.Errorf("%s did not start from a checkpoint", p.name)
		}
	}
	if stats := bob.match.Session().Stats(); stats.Rollbacks == 0 {
		t.Errorf("nothing was rolled back: %+v", stats)
	}
	t.Logf("%d frames, %+v, %+v", result.Frames, ann.match.Status(), ann.match.Session().Stats())
}

func (suite) TestADivergedPlayerIsNamedAndRepaired(t *testing.T) {
	t.Parallel()
	for _, players := range []int{2, 3} {
		t.Run(fmt.Sprint(players, " players"), func(t *testing.T) {
			t.Parallel()
			r := start(t, 1, hosted.Params{Players: players, OnDrop: hosted.Pause, CheckpointEvery: 20})
			for i := range players {
				r.join(fmt.Sprint("p", i), false, usual)
			}
			healthy, faulty := r.peers[0], r.peers[1]
			r.playOn(30, r.peers...)
			var glitch, repairedAt int
			faulty.with(func() {
				glitch = faulty.match.Session().Frame() + 1
				faulty.game.glitchAt = uint64(glitch)
			})
			// Once the frame is confirmed, no rollback can undo the damage.
			r.await(faulty, "the glitch", func() bool {
				if faulty.last > glitch {
					faulty.game.glitchAt = 0
				}
				return faulty.last > glitch
			})
			r.await(faulty, "a repair", func() bool {
				status := faulty.match.Status()
				hash, _ := faulty.match.Session().Hash(status.Checkpoint)
				var want uint64
				healthy.with(func() { want = healthy.frames[status.Checkpoint-1].hash })
				repairedAt = faulty.last
				return status.Loads > 0 && status.Checkpoint > glitch && hash == want
			})
			r.playOn(30, r.peers...)

			result := r.finish(r.peers...)
			want := reference(healthy)
			cluster.Check(t, differs(healthy, want, 0))
			errorContains(t, differs(faulty, want, 0), fmt.Sprintf("had frame %d as", glitch))
			cluster.Check(t, differs(faulty, want, repairedAt))
			// Of two players, the room cannot know which is right.
			named := map[string]int{}
			for _, d := range result.Diverged {
				named[d.Actor] = d.Frame
			}
			if len(named) != 4-players || named["p1"] != (glitch/20+1)*20 {
				t.Errorf("after a glitch in frame %d, the result names %+v", glitch, result.Diverged)
			}
		})
	}
}

func (suite) TestAMatchPausesForADropAndLeavesAFrozenSpectatorToCatchUp(t *testing.T) {
	t.Parallel()
	r := start(t, 1, hosted.Params{Players: 2, OnDrop: hosted.Pause, CheckpointEvery: 20})
	eve := r.join("eve", true, hosted.Options{})
	ann, bob := r.join("ann", false, usual), r.join("bob", false, usual)
	r.playOn(10, ann, bob, eve)
	eve.with(func() { eve.frozen = true })

	bob.room.Close()
	r.await(ann, "a pause", func() bool {
		status := ann.match.Status()
		return status.Paused && status.Slots[1].Status == hosted.SlotDropped
	})
	bobAgain := r.join("bob", false, usual)
	r.playOn(10, ann, bobAgain)
	// By then the room has dropped the frames that eve would need.
	r.await(ann, "a later checkpoint", func() bool { return ann.match.Status().Checkpoint > eve.last+300 })
	eve.with(func() { eve.frozen = false })
	r.playOn(10, ann, bobAgain, eve)

	ann.with(func() { errorContains(t, ann.match.Finish("\xff"), "not UTF-8") })
	eve.with(func() { errorContains(t, eve.match.Finish("eve wins"), "spectator") })
	r.finish(ann, bobAgain)
	for _, p := range r.peers {
		cluster.Check(t, differs(p, reference(ann), 0))
	}
	if eve.match.Status().Loads == 0 {
		t.Error("the spectator loaded no checkpoint")
	}
}

func (suite) TestPlayersWhoAllSearchAtOnceEachGetASlot(t *testing.T) {
	t.Parallel()
	r := start(t, 1, hosted.Params{Players: 2, OnDrop: hosted.Pause})
	search := client.RoomFilter{
		Type: "lockstep", Properties: map[string]string{"open": "true", "mode": "rush"},
		Params: hosted.Params{Players: 2, OnDrop: hosted.Pause},
	}
	clients := make([]*client.Client, 12)
	for i := range clients {
		clients[i] = probe.DialAs(t, r, fmt.Sprint("p", i))
	}
	players, ctx := errgroup.WithContext(probe.Context(t))
	for _, c := range clients {
		players.Go(func() error {
			room, err := c.JoinOrCreate(ctx, search, client.JoinOptions{})
			if err == nil {
				// It returns only once the other slot is taken too.
				_, err = hosted.Join(ctx, room, func(seed uint64, _ int) rollback.Game { return newMixer(seed) }, usual)
			}
			return err
		})
	}
	cluster.Check(t, players.Wait())
}

func (suite) TestJoiningSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	r := start(t, 1, hosted.Params{Players: 2, OnDrop: hosted.Pause})
	c := probe.DialAs(t, r, "ann")
	game := func(seed uint64, _ int) rollback.Game { return newMixer(seed) }

	tally := cluster.Must(c.JoinOrCreate(probe.Context(t), client.RoomFilter{Type: "tally"}, client.JoinOptions{}))(t)
	_, err := hosted.Join(probe.Context(t), tally, game, usual)
	errorContains(t, err, "does not run the game lockstep")

	room := cluster.Must(c.Join(probe.Context(t), r.id, client.JoinOptions{}))(t)
	_, err = hosted.Join(probe.Context(t), room, game, hosted.Options{Window: -1})
	errorContains(t, err, "Window from 0 to")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = hosted.Join(ctx, room, game, usual)
	errorContains(t, err, "not all 2 players are ready")

	_, err = r.admin.Create(probe.Context(t), "lockstep", client.CreateOptions{Params: hosted.Params{Players: 2}})
	errorContains(t, err, "choose pause or neutral")
}
