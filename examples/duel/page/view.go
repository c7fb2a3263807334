//go:build js && wasm

package main

import (
	"fmt"
	"strconv"
	"syscall/js"

	"github.com/roomd-dev/roomd/examples/duel/duel"
	"github.com/roomd-dev/roomd/examples/duel/page/match"
	"github.com/roomd-dev/roomd/sdk/fixed"
)

var players = [duel.Players]struct{ title, keys string }{
	{"Blue’s peer", "W A S D"},
	{"Orange’s peer", "↑ ← ↓ →"},
}

// view shows the game as one peer has it.
type view struct{ root js.Value }

func newView(peer int) view {
	v := view{byID("view").Get("content").Get("firstElementChild").Call("cloneNode", true)}
	v.root.Set("id", fmt.Sprint("peer", peer))
	v.root.Get("classList").Call("add", fmt.Sprint("p", peer))
	setText(v.find("h2"), players[peer].title)
	setText(v.find(".keys"), players[peer].keys)
	v.find("svg").Call("setAttribute", "viewBox", fmt.Sprintf("0 0 %v %v", duel.Width, duel.Height))
	v.find(".prize").Call("setAttribute", "d", fmt.Sprintf("M0 -%[1]v L%[1]v 0 L0 %[1]v L-%[1]v 0Z", duel.PrizeRadius))
	v.find(".ghost").Get("classList").Call("add", fmt.Sprint("p", 1-peer))
	for circle, radius := range map[string]fixed.Num{".ghost": duel.Radius + 4*fixed.One, ".ball.p0": duel.Radius, ".ball.p1": duel.Radius} {
		v.find(circle).Call("setAttribute", "r", radius.Float())
	}
	byID("views").Call("append", v.root)
	return v
}

func (v view) find(selector string) js.Value { return v.root.Call("querySelector", selector) }

// draw shows a peer, and the other player's ball as that player has it.
func (v view) draw(peer match.Peer, other duel.Ball) {
	for i, ball := range peer.Game.Balls {
		v.place(fmt.Sprint(".ball.p", i), ball.Position)
		v.count(fmt.Sprint(".score.p", i), int(ball.Score))
	}
	v.place(".prize", peer.Game.Prize)
	v.place(".ghost", other.Position)

	stats := peer.Session.Stats()
	v.count(".frame", peer.Session.Frame())
	v.count(".rollbacks", stats.Rollbacks)
	v.count(".replayed", stats.Replayed)
	v.count(".depth", stats.MaxDepth)
	v.count(".stalls", stats.Stalls)
}

func (v view) place(selector string, at fixed.Vec) {
	v.find(selector).Call("setAttribute", "transform", fmt.Sprintf("translate(%v %v)", at.X, at.Y))
}

func (v view) count(selector string, n int) { setText(v.find(selector), strconv.Itoa(n)) }
