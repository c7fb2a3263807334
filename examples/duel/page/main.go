//go:build js && wasm

// Command page is the duel page's logic, which runs in the browser as WebAssembly.
package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall/js"
	"time"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/examples/duel/page/match"
	"github.com/roomd-dev/roomd/sdk/rollback/netsim"
)

const (
	tick = time.Second / 60
	// Time beyond this is skipped, so a tab that was hidden does not race to catch up.
	maxCatchUp = 6 * tick
)

type page struct {
	match *match.Match
	keys  *keyboard
	views [duel.Players]view
	// played is the time on the browser's clock up to which ticks have run.
	played time.Duration
}

func main() {
	p := &page{keys: newKeyboard()}
	for i := range p.views {
		p.views[i] = newView(i)
	}
	if err := p.run(); err != nil {
		showSync("bad", "Stopped: "+err.Error())
	}
	// The page's listeners need the program to stay.
	select {}
}

// run plays until an error. Only its goroutine touches the match.
func (p *page) run() error {
	frames, changes, restarts := make(chan js.Value, 1), make(chan js.Value, 1), make(chan js.Value, 1)
	listen(byID("controls"), "input", offer(changes))
	listen(byID("restart"), "click", offer(restarts))
	onFrame := callback(offer(frames))
	js.Global().Call("requestAnimationFrame", onFrame)

	err := p.restart()
	for err == nil {
		select {
		case now := <-frames:
			err = p.play(time.Duration(now.Float() * float64(time.Millisecond)))
			p.draw()
			js.Global().Call("requestAnimationFrame", onFrame)
		case <-changes:
			p.applyControls()
		case <-restarts:
			err = p.restart()
		}
	}
	return err
}

// offer returns a listener that never blocks: one waiting event stands for any more.
func offer(events chan<- js.Value) func(js.Value) {
	return func(event js.Value) {
		select {
		case events <- event:
		default:
		}
	}
}

func (p *page) restart() (err error) {
	if p.match, err = match.New(rand.Uint64()); err != nil {
		return err
	}
	p.applyControls()
	p.draw()
	return nil
}

func (p *page) play(now time.Duration) error {
	// Rounding to the nearest tick keeps a 60 Hz display at one tick a frame.
	for p.played = max(p.played, now-maxCatchUp); now-p.played > tick/2; p.played += tick {
		if err := p.match.Tick(p.keys.sample()); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) applyControls() {
	milliseconds := func(ticks int) int64 { return (time.Duration(ticks) * tick).Round(time.Millisecond).Milliseconds() }
	link := netsim.Conditions{
		Latency: slider("latency", func(n int) string { return fmt.Sprintf("%d ms", milliseconds(n)) }),
		Jitter:  slider("jitter", func(n int) string { return fmt.Sprintf("± %d ms", milliseconds(n)) }),
		Loss:    float64(slider("loss", func(n int) string { return fmt.Sprintf("%d%%", n) })) / 100,
	}
	if byID("cut").Get("checked").Bool() {
		link.Loss = 1
	}
	p.match.Network.Set(link)
	predict := byID("rollback").Get("checked").Bool()
	for _, peer := range p.match.Peers {
		peer.Session.SetPrediction(predict)
	}
	mode := "Pure lockstep: a peer waits for the other’s keys before each frame, so latency slows the game."
	if predict {
		mode = "Rollback: a peer guesses the other’s keys, and replays when it was wrong. The dashed ring is where the other player sees their own ball."
	}
	setText(byID("mode"), mode)
}

// slider returns a slider's value, and shows it in words.
func slider(id string, words func(int) string) int {
	value := byID(id).Get("valueAsNumber").Int()
	setText(byID(id+"-value"), words(value))
	byID(id).Call("setAttribute", "aria-valuetext", words(value))
	return value
}

func (p *page) draw() {
	m := p.match
	for i, v := range p.views {
		v.draw(m.Peers[i], m.Peers[1-i].Game.Balls[1-i])
		setText(byID("hash"+strconv.Itoa(i)), fmt.Sprintf("%016x", m.Hashes[i]))
	}
	setText(byID("confirmed"), strconv.Itoa(m.Frame))
	network := m.Network.Stats()
	setText(byID("lost"), fmt.Sprintf("%d of %d", network.Dropped, network.Sent))
	switch {
	case !m.InSync():
		showSync("bad", "✗ Out of sync")
	case m.Peers[0].Stopped || m.Peers[1].Stopped:
		showSync("bad", "✗ Stopped with no winner: neither peer is a majority")
	default:
		showSync("good", "✓ In sync")
	}
}

func showSync(class, text string) {
	byID("sync").Set("className", class)
	setText(byID("sync"), text)
}
