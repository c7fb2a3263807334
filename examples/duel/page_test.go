//go:build tools

package main

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/roomd-dev/roomd/test/browser"
)

type duelPage struct {
	*browser.Page
	t *testing.T
}

// open runs the command, and loads the address that it prints.
func open(t *testing.T) duelPage {
	t.Helper()
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- run(t.Context(), 0, out)
		out.Close()
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal("the command printed no address")
	}
	p := duelPage{browser.Open(t, strings.TrimSpace(strings.TrimPrefix(line, "Play at "))), t}
	p.Wait("the game to start", func() bool { return p.Text("#sync") == "✓ In sync" })
	return p
}

func (p duelPage) number(selector string) int {
	p.t.Helper()
	n, err := strconv.Atoi(strings.Fields(p.Text(selector))[0])
	if err != nil {
		p.t.Fatalf("%s: %v", selector, err)
	}
	return n
}

// ball returns where a peer draws a player's ball.
func (p duelPage) ball(peer, player int) [2]float64 {
	return browser.Eval[[2]float64](p.Page, fmt.Sprintf(
		"(m => [m.e, m.f])(document.querySelector('#peer%d .ball.p%d').transform.baseVal[0].matrix)", peer, player))
}

// confirm waits for more frames to be confirmed, and checks that the peers agree.
func (p duelPage) confirm(frames int) {
	p.t.Helper()
	target := p.number("#confirmed") + frames
	p.Wait(fmt.Sprint("frame ", target), func() bool { return p.number("#confirmed") >= target })
	shown := browser.Eval[[]string](p.Page, "['hash0', 'hash1', 'sync'].map(id => document.getElementById(id).textContent)")
	if len(shown[0]) != 16 || shown[0] != shown[1] || shown[2] != "✓ In sync" {
		p.t.Fatalf("the page shows %q", shown)
	}
}

// changeKeys has both players change keys, for long enough that each peer receives the other's.
func (p duelPage) changeKeys() {
	p.t.Helper()
	for _, keys := range [][2]string{{"KeyD", "ArrowLeft"}, {"KeyW", "ArrowDown"}} {
		blue, orange := p.Hold(keys[0]), p.Hold(keys[1])
		p.confirm(15)
		blue()
		orange()
	}
}

// slide sets the three sliders by keyboard, each to Home or End.
func (p duelPage) slide(latency, jitter, loss string) {
	p.Press("Escape", "Tab", latency, "Tab", jitter, "Tab", loss, "Escape")
}

func TestEachKeyMovesItsBallInBothViews(t *testing.T) {
	p := open(t)
	for _, key := range []struct {
		code         string
		player, axis int
		sign         float64
	}{
		{"KeyW", 0, 1, -1}, {"KeyA", 0, 0, -1}, {"KeyS", 0, 1, 1}, {"KeyD", 0, 0, 1},
		{"ArrowUp", 1, 1, -1}, {"ArrowLeft", 1, 0, -1}, {"ArrowDown", 1, 1, 1}, {"ArrowRight", 1, 0, 1},
	} {
		p.Click("#restart")
		start := p.ball(0, key.player)
		release := p.Hold(key.code)
		for peer := range 2 {
			p.Wait(fmt.Sprint(key.code, " to show on peer ", peer), func() bool {
				return (p.ball(peer, key.player)[key.axis]-start[key.axis])*key.sign > 10
			})
		}
		release()
		if across := 1 - key.axis; p.ball(0, key.player)[across] != start[across] {
			t.Errorf("%s moved its ball from %v to %v", key.code, start, p.ball(0, key.player))
		}
	}
}

func TestLatencyCausesRollbacksAndTheSwitchTradesThemForStalls(t *testing.T) {
	p := open(t)
	play := func(setting string, rollbacks, stalls, losses bool) {
		t.Helper()
		p.Click("#restart")
		p.changeKeys()
		for _, peer := range []string{"#peer0 ", "#peer1 "} {
			for counter, want := range map[string]bool{".rollbacks": rollbacks, ".replayed": rollbacks, ".depth": rollbacks, ".stalls": stalls} {
				if got := p.number(peer + counter); got > 0 != want {
					t.Errorf("%s: %s%s is %d", setting, peer, counter, got)
				}
			}
		}
		if got := p.number("#lost"); got > 0 != losses {
			t.Errorf("%s: %d packets lost", setting, got)
		}
	}
	p.slide("Home", "Home", "Home")
	play("a perfect link", false, false, false)
	p.slide("End", "Home", "Home")
	play("latency", true, false, false)
	p.Click("#rollback")
	play("lockstep", false, true, false)
	p.slide("End", "End", "End")
	play("lockstep on the worst link", false, true, true)

	p.Click("#rollback")
	p.Wait("rollbacks to return in the same match", func() bool {
		p.changeKeys()
		return p.number("#peer0 .rollbacks") > 0
	})
}

func TestArrowKeysGoToASliderOrToTheGameButNeverBoth(t *testing.T) {
	p := open(t)
	start := p.ball(1, 1)
	p.Press("Escape", "Tab", "Home", "ArrowRight", "ArrowRight", "ArrowRight")
	p.confirm(20)
	if got := p.Text("#latency-value"); got != "50 ms" || p.ball(1, 1) != start {
		t.Fatalf("on a slider, arrows set it to %s, want 50 ms, and moved the ball from %v to %v", got, start, p.ball(1, 1))
	}
	for name, leave := range map[string]func(){
		"Escape":               func() { p.Press("Escape") },
		"a click on a slider":  func() { p.Click("#latency") },
		"a click on its label": func() { p.Click("label[for=latency]") },
	} {
		p.Click("#restart")
		p.Press("Tab")
		leave()
		before := p.Text("#latency-value")
		p.Press("ArrowRight")
		p.Wait("a tap to move the ball after "+name, func() bool { return p.ball(1, 1)[0] > start[0] })
		if got := p.Text("#latency-value"); got != before {
			t.Errorf("after %s, an arrow moved the slider from %s to %s", name, before, got)
		}
	}
}

func TestACutLinkStopsBothPeersAndThePageSaysWhy(t *testing.T) {
	p := open(t)
	p.Click("#cut")
	p.Wait("the peers to stop", func() bool { return strings.Contains(p.Text("#sync"), "neither peer is a majority") })
	p.Screenshot("cut")
	p.Click("#cut")
	p.Click("#restart")
	p.Wait("a new match", func() bool { return p.Text("#sync") == "✓ In sync" })
	p.confirm(20)
}

func TestThePageFitsAndFollowsTheColourScheme(t *testing.T) {
	p := open(t)
	p.Resize(1100, 720)
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		p.Prefer(scheme)
		p.changeKeys()
		p.Screenshot(scheme)
		backgrounds[browser.Eval[string](p.Page, "getComputedStyle(document.body).backgroundColor")] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark have the backgrounds %v", backgrounds)
	}
	if !browser.Eval[bool](p.Page, "peer0.offsetTop == peer1.offsetTop && peer0.offsetLeft < peer1.offsetLeft") {
		t.Error("the views are not side by side")
	}
	p.Resize(360, 720)
	p.Screenshot("narrow")
	if width := browser.Eval[int](p.Page, "document.documentElement.scrollWidth"); width > 360 {
		t.Errorf("the page is %d pixels wide in a window of 360", width)
	}
}
