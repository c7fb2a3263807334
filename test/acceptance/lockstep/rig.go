package lockstep

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/roomd-dev/roomd/sdk/client"
	"github.com/roomd-dev/roomd/sdk/rollback"
	"github.com/roomd-dev/roomd/sdk/rollback/hosted"
	"github.com/roomd-dev/roomd/test/cluster"
	"github.com/roomd-dev/roomd/test/probe"
)

// mixer is a game whose state depends on every input, and takes two chunks.
type mixer struct {
	state []byte // a frame count, a running mix, and cells that the mix scribbles on
	// The game goes wrong in this frame, unless it is 0.
	glitchAt uint64
}

func newMixer(seed uint64) *mixer {
	g := &mixer{state: make([]byte, 33<<10)}
	binary.BigEndian.PutUint64(g.state[8:], seed)
	return g
}

func (g *mixer) Save(buf []byte) []byte { return append(buf, g.state...) }

func (g *mixer) Restore(state []byte) error {
	if len(state) != len(g.state) {
		return fmt.Errorf("the state is %d bytes", len(state))
	}
	copy(g.state, state)
	return nil
}

func (g *mixer) Step(inputs []rollback.Input) {
	frame, mix := binary.BigEndian.Uint64(g.state), binary.BigEndian.Uint64(g.state[8:])
	// The last cell is in the second chunk.
	mix += uint64(g.state[len(g.state)-1])
	for _, input := range inputs {
		mix = (mix^input)*0x9e3779b97f4a7c15 + 1
	}
	if frame > 0 && frame == g.glitchAt {
		mix++
	}
	g.state[len(g.state)-1] = byte(mix >> 56)
	binary.BigEndian.PutUint64(g.state, frame+1)
	binary.BigEndian.PutUint64(g.state[8:], mix)
}

func (g *mixer) Hash() uint64 {
	hash := fnv.New64a()
	hash.Write(g.state[:16])
	return hash.Sum64()
}

// frame is a confirmed frame as one peer had it when it was first confirmed.
type frame struct {
	inputs []rollback.Input
	hash   uint64 // after it
}

// peer plays on a goroutine of its own, and notes every frame that it confirms.
type peer struct {
	name string
	room *client.Session
	done chan struct{}

	mu     sync.Mutex
	match  *hosted.Match
	game   *mixer
	seed   uint64
	frames map[int]frame
	last   int
	frozen bool
	err    error
}

type rig struct {
	*cluster.Cluster
	t     *testing.T
	id    string
	addrs []string // for the next client
	admin *client.Client
	peers []*peer
}

func start(t *testing.T, hosts int, params hosted.Params) *rig {
	r := &rig{Cluster: cluster.New(t, cluster.Options{Routers: 1, Hosts: hosts}), t: t}
	r.addrs = r.Addrs()
	r.admin = probe.Dial(t, r.AdminToken, r.addrs...)
	r.id = cluster.Must(r.admin.Create(probe.Context(t), "lockstep", client.CreateOptions{Params: params}))(t).ID
	return r
}

func (r *rig) join(name string, spectator bool, options hosted.Options) *peer {
	c := probe.DialAs(r.t, r, name, r.addrs...)
	p := &peer{name: name, done: make(chan struct{}), frames: map[int]frame{}}
	p.room = cluster.Must(c.Join(probe.Context(r.t), r.id, client.JoinOptions{Spectator: spectator}))(r.t)
	r.peers = append(r.peers, p)
	go func() {
		defer close(p.done)
		err := p.play(r.t.Context(), options)
		p.with(func() { p.err = err })
	}()
	r.t.Cleanup(func() { <-p.done })
	return p
}

func (p *peer) with(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *peer) play(ctx context.Context, options hosted.Options) error {
	var game *mixer
	var seed uint64
	match, err := hosted.Join(ctx, p.room, func(s uint64, _ int) rollback.Game {
		game, seed = newMixer(s), s
		return game
	}, options)
	if err != nil {
		return err
	}
	p.with(func() { p.match, p.game, p.seed = match, game, seed })
	ticker := time.NewTicker(match.TickInterval())
	defer ticker.Stop()
	for tick := uint64(0); err == nil; tick++ {
		select {
		case <-ticker.C:
			p.with(func() { err = p.tick(uint64(match.Slot()+1)<<56 | tick/5) })
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (p *peer) tick(input rollback.Input) error {
	if p.frozen {
		return nil
	}
	err := p.match.Tick(input)
	session := p.match.Session()
	if session.Confirmed() < p.last {
		return fmt.Errorf("the confirmed frame went back from %d to %d", p.last, session.Confirmed())
	}
	for ; p.last < session.Confirmed(); p.last++ {
		if inputs, ok := session.Inputs(nil, p.last); ok {
			hash, _ := session.Hash(p.last + 1)
			p.frames[p.last] = frame{inputs, hash}
		}
	}
	return err
}

// await waits until check, which runs between the peer's ticks, holds.
func (r *rig) await(p *peer, what string, check func() bool) {
	r.t.Helper()
	cluster.Await(r.t, func() (err error) {
		p.with(func() {
			if p.match == nil {
				err = fmt.Errorf("%s has not started: %w", p.name, p.err)
			} else if !check() {
				err = errors.Join(fmt.Errorf("%s waits for %s at frame %d, with %+v", p.name, what, p.last, p.match.Status()), p.err)
			}
		})
		return err
	})
}

// playOn waits until each peer has confirmed so many frames more than any has
// now, the last of them with every player's input.
func (r *rig) playOn(frames int, peers ...*peer) {
	r.t.Helper()
	goal := 0
	for _, p := range peers {
		p.with(func() { goal = max(goal, p.last+frames) })
	}
	for _, p := range peers {
		r.await(p, fmt.Sprint("frame ", goal), func() bool {
			last, ok := p.frames[p.last-1]
			return ok && p.last >= goal && !slices.Contains(last.inputs, 0)
		})
	}
}

// finish has these players report the end of the match, and waits for every peer to stop.
func (r *rig) finish(players ...*peer) (result hosted.Result) {
	r.t.Helper()
	for _, p := range players {
		p.with(func() { cluster.Check(r.t, p.match.Finish("a draw")) })
	}
	ctx := probe.Context(r.t)
	for _, p := range r.peers {
		select {
		case <-p.done:
		case <-ctx.Done():
			r.t.Fatalf("%s plays on after the end", p.name)
		}
	}
	for event := range players[0].room.Events(ctx) {
		if ended, ok := event.(client.Ended); ok && ended.Ending != nil {
			cluster.Check(r.t, ended.Ending.Result.Decode(&result))
		}
	}
	if result.How != "finished" || result.Outcome != "a draw" {
		r.t.Fatalf("the result is %+v", result)
	}
	for _, p := range players {
		if !errors.Is(p.err, client.ErrRoomClosed) || p.last != result.Frames {
			r.t.Fatalf("%s ended at frame %d of %d: %v", p.name, p.last, result.Frames, p.err)
		}
	}
	return result
}

// reference runs a game with no network on the inputs that a peer confirmed.
func reference(p *peer) (frames []frame) {
	game := newMixer(p.seed)
	for n := range p.last {
		game.Step(p.frames[n].inputs)
		frames = append(frames, frame{p.frames[n].inputs, game.Hash()})
	}
	return frames
}

// differs names the first frame from some frame on that a peer had otherwise than the reference.
func differs(p *peer, want []frame, from int) error {
	if len(p.frames) == 0 || p.last <= from || p.last > len(want) {
		return fmt.Errorf("%s confirmed frames up to %d, to be checked from %d against %d", p.name, p.last, from, len(want))
	}
	for n := from; n < p.last; n++ {
		if got, ok := p.frames[n]; ok && (got.hash != want[n].hash || !slices.Equal(got.inputs, want[n].inputs)) {
			return fmt.Errorf("%s had frame %d as %x, want %x", p.name, n, got, want[n])
		}
	}
	return nil
}

func errorContains(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}
